image: nginx:1.29.1
service: true

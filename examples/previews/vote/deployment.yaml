apiVersion: apps/v1
kind: Deployment
metadata:
  name: vote
spec:
  template:
    spec:
      imagePullSecrets: [{name: registry}]
      containers:
        - name: vote
          image: vote
          ports: [{name: http, containerPort: 80}]
          env:
            - {name: OPTION_A, value: Cats}
            - {name: OPTION_B, value: Dogs}

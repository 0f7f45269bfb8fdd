apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  DATABASE_URL: postgres://shop@<tf:db.endpoint>:<tf:db.port>/shop
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: registry.example.com/shop:1.0.0
          envFrom:
            - configMapRef: {name: shop}
          env:
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: PASSWORD}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  annotations:
    eks.amazonaws.com/role-arn: <tf:infra.role_arn>
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: <var:replicas>
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      serviceAccountName: shop
      containers:
        - name: shop
          image: nginx:1.29
          envFrom:
            - configMapRef: {name: shop}

apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  DB_HOST: {{ quote .Values.database.host }}
  DB_SECRET_NAME: {{ quote .Values.database.secretName }}
  ORDERS_QUEUE: {{ quote .Values.ordersQueue }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      containers:
        - name: shop
          image: {{ .Values.image }}
          envFrom:
            - configMapRef: {name: shop}

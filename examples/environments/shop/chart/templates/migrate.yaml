apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: PreSync
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ .Values.image }}
          args: [migrate]
          env:
            - {name: DB_HOST, value: {{ quote .Values.database.host }}}
            - {name: DB_SECRET_NAME, value: {{ quote .Values.database.secretName }}}

# Checks a root module for drift each hour, and shows the finding on the Application "shop".
# Give this ServiceAccount read-only access to the state and the cloud.
apiVersion: v1
kind: ServiceAccount
metadata: {name: bowline-drift, namespace: argocd}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: bowline-drift, namespace: argocd}
rules:
  - {apiGroups: [argoproj.io], resources: [applications], resourceNames: [shop], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bowline-drift, namespace: argocd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bowline-drift}
subjects:
  - {kind: ServiceAccount, name: bowline-drift, namespace: argocd}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: bowline-drift, namespace: argocd}
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # Drift exits with 2, so the Job fails and your alerts for failed Jobs see it.
      backoffLimit: 0
      activeDeadlineSeconds: 1800
      template:
        spec:
          serviceAccountName: bowline-drift
          restartPolicy: Never
          containers:
            - name: drift
              image: bowline:local # Built with `make image VARIANT=opentofu`.
              command: [tini, --, sh, -ec]
              args:
                - |
                  git clone --quiet --depth 1 https://git.example.com/acme/infrastructure.git /tmp/code
                  exec bowline drift /tmp/code/prod --program tofu --application argocd/shop
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
                seccompProfile: {type: RuntimeDefault}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: tmp, emptyDir: {}}

apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: bowline-db, namespace: shop}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [db], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: bowline-db, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bowline-db}
subjects:
  - {kind: ServiceAccount, name: argocd-repo-server, namespace: argocd}
  - {kind: ServiceAccount, name: bowline-watch, namespace: argocd}

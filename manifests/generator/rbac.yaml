apiVersion: v1
kind: ServiceAccount
metadata:
  name: bowline-generator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bowline-generator
rules:
  # To refresh an ApplicationSet when a webhook arrives.
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [list, patch]
  # To see which previews run, and how they fare.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list]
  # The record of previews. Its names follow the ApplicationSets, so they cannot be listed here.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bowline-generator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bowline-generator}
subjects:
  - {kind: ServiceAccount, name: bowline-generator}

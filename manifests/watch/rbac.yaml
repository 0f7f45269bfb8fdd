# Generated from ../chart by "make generate".
apiVersion: v1
kind: ServiceAccount
metadata:
  name: bowline-watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: bowline-watch
rules:
  # To see which Applications use the plugin, and set their refresh annotation.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The watcher's records. They are made by server-side apply, which lets create be limited by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch, update]
    resourceNames:
      - bowline-watch
      - bowline-watch-0
      - bowline-watch-1
      - bowline-watch-2
      - bowline-watch-3
      - bowline-watch-4
      - bowline-watch-5
      - bowline-watch-6
      - bowline-watch-7
      - bowline-watch-8
      - bowline-watch-9
      - bowline-watch-10
      - bowline-watch-11
      - bowline-watch-12
      - bowline-watch-13
      - bowline-watch-14
      - bowline-watch-15
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
    resourceNames: [bowline-watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: bowline-watch
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: bowline-watch}
subjects:
  - {kind: ServiceAccount, name: bowline-watch}

# With no automated sync, applying Terraform stays a person's decision.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop-database
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/acme/bowline.git
    path: examples/terranetes/database
    plugin: {name: bowline}
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/acme/bowline.git
    path: examples/terranetes/shop
    plugin: {name: bowline}
  destination: {server: "https://kubernetes.default.svc", namespace: shop}
  syncPolicy:
    automated: {prune: true, selfHeal: true}

apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/acme/bowline.git
    path: examples/kustomize
    plugin:
      name: bowline
      parameters:
        - name: vars
          map: {replicas: "3"}
        - name: images
          array: ["nginx:1.29.1"]
  destination:
    server: https://kubernetes.default.svc
    namespace: shop
  syncPolicy:
    # Without selfHeal, a changed output may stay OutOfSync until the next commit.
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]

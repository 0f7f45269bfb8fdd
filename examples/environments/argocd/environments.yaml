apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements:
          - {stage: development, lock: "false"}
          - {stage: staging, lock: "true"}
          - {stage: production, lock: "true"}
  template:
    metadata:
      name: "shop-{{ .stage }}"
    spec:
      project: default
      destination:
        server: https://kubernetes.default.svc
        namespace: "shop-{{ .stage }}"
      source:
        repoURL: https://git.example.com/acme/shop.git
        targetRevision: main
        path: shop
        plugin:
          name: bowline
          parameters:
            - {name: vars, map: {stage: "{{ .stage }}"}}
            - {name: lock, string: "{{ .lock }}"}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]

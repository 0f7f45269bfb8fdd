apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: web, namespace: argocd}
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{stage: staging}, {stage: production}]
  template:
    metadata: {name: "web-{{ .stage }}"}
    spec:
      project: default
      source: {repoURL: "https://git.example.com/acme/fleet", path: web}
      destination: {name: in-cluster, namespace: "{{ .stage }}"}
      syncPolicy:
        automated: {prune: true}

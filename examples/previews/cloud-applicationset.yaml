# Optional: cloud resources for each preview. They need no image, so they are made while it builds.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: vote-cloud
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - plugin:
        configMapRef: {name: bowline}
        requeueAfterSeconds: 30
        input:
          parameters: {forge: github, repo: acme/vote, labels: [preview]}
  template:
    metadata:
      name: "{{ .name }}-cloud"
    spec:
      project: default
      # A namespace that outlives the preview, since Terranetes still needs it while it destroys.
      destination: {server: https://kubernetes.default.svc, namespace: vote-cloud}
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]
      source:
        repoURL: https://git.example.com/acme/vote.git
        # Not the pull request's commit: what runs with cloud credentials has been reviewed.
        targetRevision: main
        path: examples/previews/cloud
        plugin:
          name: bowline
          parameters:
            - {name: vars, map: {number: "{{ .number }}"}}

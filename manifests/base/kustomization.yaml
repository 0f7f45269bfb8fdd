# The watcher and the generator. Both need the Secret bowline-tokens: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../generator
  - ../watch

apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: bowline-plugin
    files: [plugin.yaml]
patches:
  - path: repo-server-patch.yaml

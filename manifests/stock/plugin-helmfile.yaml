# For a second stock sidecar that takes over the Applications written for argo-cd-helmfile.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helmfile
spec:
  generate:
    command: [bowline, generate, --compat, argo-cd-helmfile, --output, json]
  discover:
    find:
      command: [bowline, discover, --compat, argo-cd-helmfile]
  parameters:
    dynamic:
      command: [bowline, parameters, --compat, argo-cd-helmfile]
  preserveFileMode: true

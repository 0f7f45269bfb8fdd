apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: bowline
spec:
  generate:
    command: [bowline, generate, --output, json]
  discover:
    find:
      command: [bowline, discover]
  parameters:
    dynamic:
      command: [bowline, parameters]
  preserveFileMode: true

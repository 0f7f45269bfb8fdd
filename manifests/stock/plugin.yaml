apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: bowline
spec:
  init:
    command: [bowline, init]
  generate:
    command: [bowline, generate]
  discover:
    find:
      command: [bowline, discover]
  parameters:
    dynamic:
      command: [bowline, parameters]
  preserveFileMode: true

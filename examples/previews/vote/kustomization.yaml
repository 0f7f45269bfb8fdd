resources: [deployment.yaml, service.yaml]
labels:
  - pairs: {app: vote}
    includeSelectors: true

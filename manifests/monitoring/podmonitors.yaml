# Generated from ../chart by "make generate".
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: bowline-sidecar
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: argocd-repo-server}
  podMetricsEndpoints:
    - port: bowline
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: bowline-generator
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bowline-generator}
  podMetricsEndpoints:
    - port: http
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: bowline-watch
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: bowline-watch}
  podMetricsEndpoints:
    - port: http

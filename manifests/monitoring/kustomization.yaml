# PodMonitors and alerts for the Prometheus Operator, a dashboard for Grafana, and the way to the plugin's metrics.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - dashboard.yaml
  - network.yaml
  - podmonitors.yaml
  - rules.yaml

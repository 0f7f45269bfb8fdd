# Generated from ../chart by "make generate".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: bowline
spec:
  groups:
  - name: bowline
    rules:
    - alert: BowlineRendersFailing
      annotations:
        summary: More than a quarter of renders fail.
      expr: |
        sum by (namespace) (rate(bowline_renders_total{result!~"ok|canceled"}[15m]))
          / sum by (namespace) (rate(bowline_renders_total[15m])) > 0.25
      for: 20m
      labels:
        severity: warning
    - alert: BowlineRendersOutOfResources
      annotations:
        summary: Renders keep ending with the result {{ $labels.result }}.
      expr: |
        sum by (namespace, result) (increase(bowline_renders_total{result=~"timeout|busy|memory|crash"}[15m])) > 2
      labels:
        severity: warning
    - alert: BowlineSourceUnreadable
      annotations:
        summary: The watcher cannot read a source of Terraform outputs.
      expr: sum by (namespace) (increase(bowline_watch_errors_total{step="read"}[5m]))
        > 0
      for: 15m
      labels:
        severity: warning
    - alert: BowlineConfigBroken
      annotations:
        summary: The operator's file is broken, and a pod that restarts will not work.
      expr: |
        min by (namespace) (bowline_config_valid) == 0
          or max by (namespace) (bowline_generator_config_broken) == 1
      for: 5m
      labels:
        severity: critical
    - alert: BowlineWatcherStalled
      annotations:
        summary: No watcher has started a poll for ten minutes.
      expr: time() - max by (namespace) (bowline_watch_last_poll_timestamp_seconds)
        > 600
      for: 5m
      labels:
        severity: warning
    - alert: BowlineWatcherAbsent
      annotations:
        summary: Prometheus reaches no watcher.
      expr: absent(bowline_watch_last_poll_timestamp_seconds)
      for: 15m
      labels:
        severity: warning
    - alert: BowlineLockBehind
      annotations:
        summary: The lock of {{ $labels.application }} has been behind Terraform's state
          for a day.
      expr: max by (namespace, application) (max_over_time(bowline_watch_pending[10m]))
        > 0
      for: 1d
      labels:
        severity: info
    - alert: BowlineForgeRateLimited
      annotations:
        summary: The rate limit of the forge {{ $labels.forge }} is used up.
      expr: max by (namespace, forge) (bowline_generator_forge_paused_until_timestamp_seconds)
        > time() - 300
      for: 10m
      labels:
        severity: warning
    - alert: BowlineGeneratorFailing
      annotations:
        summary: The generator keeps answering Argo CD with errors.
      expr: sum by (namespace) (increase(bowline_generator_requests_total{result="error"}[10m]))
        > 0
      for: 20m
      labels:
        severity: warning

groups:
  - name: bowline
    rules:
      - alert: BowlineRendersFailing
        expr: |
          sum by (namespace) (rate(bowline_renders_total{result!~"ok|canceled"}[15m]))
            / sum by (namespace) (rate(bowline_renders_total[15m])) > 0.25
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: More than a quarter of renders fail.
      - alert: BowlineRendersOutOfResources
        expr: |
          sum by (namespace, result) (increase(bowline_renders_total{result=~"timeout|busy|memory|crash"}[15m])) > 2
        labels: {severity: warning}
        annotations:
          summary: Renders keep ending with the result {{ $labels.result }}.
      - alert: BowlineSourceUnreadable
        expr: sum by (namespace) (increase(bowline_watch_errors_total{step="read"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watcher cannot read a source of Terraform outputs.
      - alert: BowlineConfigBroken
        expr: |
          min by (namespace) (bowline_config_valid) == 0
            or max by (namespace) (bowline_generator_config_broken) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator's file is broken, and a pod that restarts will not work.
      - alert: BowlineWatcherStalled
        expr: time() - max by (namespace) (bowline_watch_last_poll_timestamp_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No watcher has started a poll for ten minutes.
      - alert: BowlineWatcherAbsent
        expr: absent(bowline_watch_last_poll_timestamp_seconds)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus reaches no watcher.
      - alert: BowlineLockBehind
        # The window keeps the day's count going while one watcher takes over from another.
        expr: max by (namespace, application) (max_over_time(bowline_watch_pending[10m])) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: The lock of {{ $labels.application }} has been behind Terraform's state for a day.
      - alert: BowlineForgeRateLimited
        # The five minutes join short pauses that follow one another.
        expr: max by (namespace, forge) (bowline_generator_forge_paused_until_timestamp_seconds) > time() - 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The rate limit of the forge {{ $labels.forge }} is used up.
      - alert: BowlineGeneratorFailing
        expr: sum by (namespace) (increase(bowline_generator_requests_total{result="error"}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The generator keeps answering Argo CD with errors.

# Cases for `promtool test rules`. In each, the namespace "ill" has the fault, and "well" only comes near it.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'bowline_renders_total{namespace="ill", result="ok"}', values: 0+6x40}
      - {series: 'bowline_renders_total{namespace="ill", result="error"}', values: 0+3x40}
      - {series: 'bowline_renders_total{namespace="ill", result="memory"}', values: 0x30 1+1x9}
      - {series: 'bowline_renders_total{namespace="well", result="ok"}', values: 0+9x40}
      - {series: 'bowline_renders_total{namespace="well", result="error"}', values: 0+1x40}
      - {series: 'bowline_renders_total{namespace="well", result="canceled"}', values: 0+9x40}
      - {series: 'bowline_renders_total{namespace="well", result="timeout"}', values: 0x30 1x9}
    alert_rule_test:
      - {eval_time: 15m, alertname: BowlineRendersFailing}
      - alertname: BowlineRendersFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: warning}
            exp_annotations: {summary: More than a quarter of renders fail.}
      - alertname: BowlineRendersOutOfResources
        eval_time: 40m
        exp_alerts:
          - exp_labels: {namespace: ill, result: memory, severity: warning}
            exp_annotations: {summary: Renders keep ending with the result memory.}

  - interval: 1m
    input_series:
      - {series: 'bowline_watch_errors_total{namespace="ill", step="read"}', values: 0+1x20}
      - {series: 'bowline_watch_errors_total{namespace="well", step="read"}', values: 0+1x5 5x15}
    alert_rule_test:
      - alertname: BowlineSourceUnreadable
        eval_time: 20m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: warning}
            exp_annotations: {summary: The watcher cannot read a source of Terraform outputs.}

  - interval: 1m
    input_series:
      - {series: 'bowline_config_valid{namespace="ill", pod="a"}', values: 0x10}
      - {series: 'bowline_config_valid{namespace="ill", pod="b"}', values: 1x10}
      - {series: 'bowline_generator_config_broken{namespace="ill-generator"}', values: 1x10}
      - {series: 'bowline_config_valid{namespace="well"}', values: 1x7 0x3}
      - {series: 'bowline_generator_config_broken{namespace="well"}', values: 0x10}
    alert_rule_test:
      - alertname: BowlineConfigBroken
        eval_time: 10m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: critical}
            exp_annotations: {summary: "The operator's file is broken, and a pod that restarts will not work."}
          - exp_labels: {namespace: ill-generator, severity: critical}
            exp_annotations: {summary: "The operator's file is broken, and a pod that restarts will not work."}

  # The replica that does not lead never polls.
  - interval: 1m
    input_series:
      - {series: 'bowline_watch_last_poll_timestamp_seconds{namespace="ill", pod="a"}', values: 0+60x2 120x20}
      - {series: 'bowline_watch_last_poll_timestamp_seconds{namespace="well", pod="a"}', values: 0+60x22}
      - {series: 'bowline_watch_last_poll_timestamp_seconds{namespace="well", pod="b"}', values: 0x22}
    alert_rule_test:
      - alertname: BowlineWatcherStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: warning}
            exp_annotations: {summary: No watcher has started a poll for ten minutes.}
      - {eval_time: 20m, alertname: BowlineWatcherAbsent}
      - alertname: BowlineWatcherAbsent
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Prometheus reaches no watcher.}

  # One watcher takes over from another halfway through the day.
  - interval: 1m
    input_series:
      - {series: 'bowline_watch_pending{namespace="ill", application="shop", pod="a"}', values: 1x700 stale}
      - {series: 'bowline_watch_pending{namespace="ill", application="shop", pod="b"}', values: _x704 1x750}
      - {series: 'bowline_watch_pending{namespace="well", application="shop"}', values: 1x600 0x100 1x750}
    alert_rule_test:
      - {eval_time: 23h, alertname: BowlineLockBehind}
      - alertname: BowlineLockBehind
        eval_time: 24h5m
        exp_alerts:
          - exp_labels: {namespace: ill, application: shop, severity: info}
            exp_annotations: {summary: The lock of shop has been behind Terraform's state for a day.}

  - interval: 1m
    input_series:
      - series: bowline_generator_forge_paused_until_timestamp_seconds{namespace="ill", forge="github"}
        values: 0x10 3600x70
      - series: bowline_generator_forge_paused_until_timestamp_seconds{namespace="well", forge="github"}
        values: 0x10 720x70
    alert_rule_test:
      - alertname: BowlineForgeRateLimited
        eval_time: 22m
        exp_alerts:
          - exp_labels: {namespace: ill, forge: github, severity: warning}
            exp_annotations: {summary: The rate limit of the forge github is used up.}
      - {eval_time: 70m, alertname: BowlineForgeRateLimited}

  - interval: 1m
    input_series:
      - {series: 'bowline_generator_requests_total{namespace="ill", result="error"}', values: 0+1x25}
      - {series: 'bowline_generator_requests_total{namespace="well", result="error"}', values: 0+1x3 3x22}
    alert_rule_test:
      - alertname: BowlineGeneratorFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {namespace: ill, severity: warning}
            exp_annotations: {summary: The generator keeps answering Argo CD with errors.}

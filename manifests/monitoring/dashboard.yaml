# Generated from ../chart by "make generate".
apiVersion: v1
kind: ConfigMap
metadata:
  name: bowline-dashboard
  labels: {grafana_dashboard: "1"}
data:
  bowline.json: |
    {
      "uid": "bowline",
      "title": "Bowline",
      "tags": ["argocd"],
      "schemaVersion": 39,
      "refresh": "1m",
      "time": {"from": "now-6h", "to": "now"},
      "templating": {
        "list": [{"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"}]
      },
      "panels": [
        {"id": 1, "type": "row", "title": "Plugin", "gridPos": {"x": 0, "y": 0, "w": 24, "h": 1}},
        {
          "id": 2,
          "type": "timeseries",
          "title": "Renders a second, by result",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 1, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (result) (rate(bowline_renders_total[$__rate_interval]))",
              "legendFormat": "{{result}}"
            }
          ]
        },
        {
          "id": 3,
          "type": "timeseries",
          "title": "Time to render",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 1, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le) (rate(bowline_render_duration_seconds_bucket[$__rate_interval])))",
              "legendFormat": "p50"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.95, sum by (le) (rate(bowline_render_duration_seconds_bucket[$__rate_interval])))",
              "legendFormat": "p95"
            }
          ]
        },
        {
          "id": 4,
          "type": "timeseries",
          "title": "Renders in hand",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 1, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "expr": "sum(bowline_renders_running)", "legendFormat": "running"},
            {"refId": "B", "expr": "sum(bowline_renders_queued)", "legendFormat": "queued"}
          ]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "Seconds spent a second, by step",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 9, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (step) (rate(bowline_render_step_duration_seconds_sum[$__rate_interval]))",
              "legendFormat": "{{step}}"
            }
          ]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Cache look-ups a second",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 9, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (cache, result) (rate(bowline_cache_requests_total[$__rate_interval]))",
              "legendFormat": "{{cache}} {{result}}"
            }
          ]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "Health, where 1 is good",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 9, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "expr": "min(bowline_config_valid)", "legendFormat": "operator's file"},
            {"refId": "B", "expr": "min(bowline_confined)", "legendFormat": "confinement"}
          ]
        },
        {"id": 8, "type": "row", "title": "Watcher", "gridPos": {"x": 0, "y": 17, "w": 24, "h": 1}},
        {
          "id": 9,
          "type": "timeseries",
          "title": "Time since the last poll",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 18, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "s", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "expr": "time() - max(bowline_watch_last_poll_timestamp_seconds)", "legendFormat": "age"}
          ]
        },
        {
          "id": 10,
          "type": "timeseries",
          "title": "Refreshes and errors a second",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 18, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (reason) (rate(bowline_watch_refreshes_total[$__rate_interval]))",
              "legendFormat": "{{reason}}"
            },
            {
              "refId": "B",
              "expr": "sum by (step) (rate(bowline_watch_errors_total[$__rate_interval]))",
              "legendFormat": "error: {{step}}"
            }
          ]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Applications whose lock is behind",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 18, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {"refId": "A", "expr": "max by (application) (bowline_watch_pending) > 0", "legendFormat": "{{application}}"}
          ]
        },
        {"id": 12, "type": "row", "title": "Generator", "gridPos": {"x": 0, "y": 26, "w": 24, "h": 1}},
        {
          "id": 13,
          "type": "timeseries",
          "title": "Calls from Argo CD a second",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 0, "y": 27, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (result) (rate(bowline_generator_requests_total[$__rate_interval]))",
              "legendFormat": "{{result}}"
            }
          ]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Open pull requests",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 8, "y": 27, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "short", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (state) (max by (applicationset, repo, state) (bowline_generator_pull_requests))",
              "legendFormat": "{{state}}"
            }
          ]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Requests to forges a second",
          "datasource": {"type": "prometheus", "uid": "${datasource}"},
          "gridPos": {"x": 16, "y": 27, "w": 8, "h": 8},
          "fieldConfig": {"defaults": {"unit": "ops", "min": 0}, "overrides": []},
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (forge, status) (rate(bowline_generator_forge_requests_total[$__rate_interval]))",
              "legendFormat": "{{forge}} {{status}}"
            }
          ]
        }
      ]
    }

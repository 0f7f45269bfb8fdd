{{- if .Values.monitoring.dashboard -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: bowline-dashboard
  labels: {grafana_dashboard: "1"}
data:
  bowline.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}

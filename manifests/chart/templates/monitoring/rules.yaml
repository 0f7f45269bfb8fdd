{{- if .Values.monitoring.rules -}}
{{- $alerts := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- $group := first $alerts.groups }}
{{- $rules := list }}
{{- range $group.rules }}
{{- if or $.Values.watch.enabled (ne .alert "BowlineWatcherAbsent") }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- $_ := set $group "rules" $rules -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: bowline
  {{- with .Values.monitoring.labels }}
  labels: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml $alerts | nindent 2 }}
{{- end }}

{{- if .Values.generator.enabled -}}
# What an ApplicationSet names in plugin.configMapRef.
apiVersion: v1
kind: ConfigMap
metadata:
  name: bowline
  labels: {app.kubernetes.io/part-of: argocd}
data:
  baseUrl: http://bowline-generator:8080
  token: $bowline-tokens:generator
{{- end }}

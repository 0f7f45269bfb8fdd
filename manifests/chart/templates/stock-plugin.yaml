{{- if .Values.stockPlugin.enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: bowline-plugin
data:
  plugin.yaml: | {{- .Files.Get "files/plugin.yaml" | trim | nindent 4 }}
{{- end }}

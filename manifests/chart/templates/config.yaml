{{- with .Values.config -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: bowline-config
data:
  config.yaml: {{ kindIs "string" . | ternary . (toYaml .) | toJson }}
{{- end }}

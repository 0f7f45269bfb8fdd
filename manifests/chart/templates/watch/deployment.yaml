{{- define "bowline.watch.env" }}
- {name: BOWLINE_WATCH_TOKEN_FILE, value: /run/secrets/bowline-tokens/watch}
- name: BOWLINE_WEBHOOK_TOKEN
  valueFrom:
    secretKeyRef: {name: bowline-tokens, key: webhook, optional: true}
{{- end }}

{{- if .Values.watch.enabled }}
{{- $args := list }}
{{- with without .Values.applicationNamespaces .Release.Namespace }}
{{- $args = list (join "," . | print "--application-namespaces=") }}
{{- end }}
{{- $env := include "bowline.watch.env" . | fromYamlArray }}
{{- include "bowline.deployment" (dict "root" . "name" "watch" "args" $args "env" $env) }}
{{- end }}

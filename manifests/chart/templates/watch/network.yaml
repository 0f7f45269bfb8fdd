{{- if .Values.watch.enabled }}
{{- include "bowline.network" (dict "root" . "name" "watch" "clients" (list "argocd-repo-server")) }}
{{- end }}

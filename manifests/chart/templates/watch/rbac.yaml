{{- define "bowline.watch.applicationRules" }}
  # To see which Applications use the plugin, and set their refresh annotation.
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
{{- end }}

{{- define "bowline.watch.recordRules" }}
  # The watcher's records. They are made by server-side apply, which lets create be limited by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, patch, update]
    resourceNames:
      - bowline-watch
      {{- range until 16 }}
      - bowline-watch-{{ . }}
      {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
    resourceNames: [bowline-watch]
{{- end }}

{{- if .Values.watch.enabled }}
{{- include "bowline.rbac" (dict "root" . "name" "watch") }}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
{{- if not .Values.registry.existingSecret }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "oncely.name" . }}
subjects:
  - kind: ServiceAccount
    name: {{ include "oncely.name" . }}
    namespace: {{ quote .Release.Namespace }}
{{- end }}

{{/* What the pods of the service and of the Job have in common. */}}
{{- define "oncely.pod" -}}
serviceAccountName: {{ include "oncely.name" . }}
automountServiceAccountToken: {{ not .Values.registry.existingSecret }}
# Kubernetes would otherwise add ONCELY_PORT and other variables of its own.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  {{- with .Values.runAsUser }}
  runAsUser: {{ int64 . }}
  runAsGroup: {{ int64 . }}
  {{- end }}
  seccompProfile: {type: RuntimeDefault}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* What their containers have in common. The variables also serve `kubectl exec`. */}}
{{- define "oncely.container" -}}
image: {{ .Values.image | default (printf "oncely:%s" .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.imagePullPolicy }}
env:
  - name: ONCELY_REGISTRY
    {{- with .Values.registry.existingSecret }}
    valueFrom:
      secretKeyRef: {name: {{ quote . }}, key: registry}
    {{- else }}
    value: "kubernetes:"
    {{- end }}
  - name: ONCELY_NAMESPACE
    value: {{ quote .Values.namespace.name }}
resources: {{ toJson (.Values.resources | default dict) }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
{{- end }}

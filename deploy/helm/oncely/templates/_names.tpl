{{/* The name of the release's objects. */}}
{{- define "oncely.name" -}}
{{ .Release.Name }}{{ if not (contains "oncely" .Release.Name) }}-oncely{{ end }}
{{- end }}

{{- define "oncely.tokenSecret" -}}
{{ .Values.token.existingSecret | default (printf "%s-token" (include "oncely.name" .)) }}
{{- end }}

{{- define "oncely.labels" -}}
app.kubernetes.io/name: oncely
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* The labels that select the service's pods, and leave out those of the Job. */}}
{{- define "oncely.serviceLabels" -}}
{{ include "oncely.labels" . }}
app.kubernetes.io/component: service
{{- end }}

{{/* An object's metadata. It ends with the labels, so that a template can add more. */}}
{{- define "oncely.metadata" -}}
name: {{ include "oncely.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "oncely.labels" . | nindent 2 }}
{{- end }}

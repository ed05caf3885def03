{{- define "oncely.prometheusMetadata" -}}
{{ include "oncely.metadata" . }}
  {{- with .Values.prometheus.labels }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- if .Values.prometheus.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "oncely.prometheusMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "oncely.labels" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      # The alert on the lease needs this interval to fire before minting stops.
      interval: 5s
      authorization:
        credentials: {name: {{ include "oncely.tokenSecret" . | quote }}, key: token}
{{- end }}
{{- if .Values.prometheus.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "oncely.prometheusMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "alerts.yml" | required "the chart has lost its alerts.yml" | nindent 2 }}
{{- end }}

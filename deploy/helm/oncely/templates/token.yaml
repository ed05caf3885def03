{{- if not .Values.token.existingSecret }}
{{- $name := include "oncely.tokenSecret" . }}
{{- $stored := lookup "v1" "Secret" .Release.Namespace $name | dig "data" "token" "" -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "oncely.labels" . | nindent 4 }}
  annotations:
    # The Secret outlives an uninstall, so that the callers' token still works after a reinstall.
    helm.sh/resource-policy: keep
data:
  token: {{ $stored | default (randAlphaNum 48 | b64enc) | quote }}
{{- end }}

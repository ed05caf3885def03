{{- /*
This Job creates the namespace if it is missing. It cannot tell a first install from an install
after a wipe, so it always sets the floor. It is no hook, because a hook would run either before
the Role exists, or after `--wait` has waited for pods that need the namespace.
*/}}
{{- define "oncely.initSpec" -}}
backoffLimit: 6
template:
  metadata:
    labels:
      {{- include "oncely.labels" . | nindent 6 }}
      app.kubernetes.io/component: init
    {{- with .Values.podAnnotations }}
    annotations: {{ toJson . }}
    {{- end }}
  spec:
    {{- include "oncely.pod" . | nindent 4 }}
    restartPolicy: Never
    containers:
      - name: init
        {{- include "oncely.container" . | nindent 8 }}
        args:
          - registry
          - init
          - --with-floor
          - {{ printf "--layout=%s" .Values.namespace.layout | quote }}
          - --lease={{ .Values.namespace.lease }}
          - --max-drift={{ .Values.namespace.maxDrift }}
          {{- with .Values.namespace.nodes }}
          - --nodes={{ . }}
          {{- end }}
        terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- if .Release.IsInstall }}
{{- $spec := include "oncely.initSpec" . }}
apiVersion: batch/v1
kind: Job
metadata:
  # A Job's pod cannot be changed, so another spec needs another name for `kubectl apply`.
  name: {{ include "oncely.name" . | trunc 49 }}-init-{{ sha256sum $spec | trunc 8 }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "oncely.labels" . | nindent 4 }}
spec:
  {{- $spec | nindent 2 }}
{{- end }}

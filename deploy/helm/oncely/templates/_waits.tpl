{{/* Converts a duration that the schema has accepted, such as 30s, to milliseconds. */}}
{{- define "oncely.milliseconds" -}}
{{ $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 -}}
{{ mul (regexFind "^[0-9]+" . | atoi) (get $units (regexFind "[a-z]+$" .)) }}
{{- end }}

{{/* For how many seconds a new namespace mints nothing: the lease plus max-drift plus 30 s. */}}
{{- define "oncely.floorSeconds" -}}
{{ $lease := include "oncely.milliseconds" .Values.namespace.lease | atoi -}}
{{ $drift := include "oncely.milliseconds" .Values.namespace.maxDrift | atoi -}}
{{ if or (lt $lease 500) (gt $lease 86400000) -}}
{{ fail "namespace.lease must be from 500ms to 24h" -}}
{{ end -}}
{{ if gt $drift 3600000 -}}
{{ fail "namespace.maxDrift must be from 0s to 1h" -}}
{{ end -}}
{{ add (div (add $lease $drift 999) 1000) 30 }}
{{- end }}

{{/*
How many seconds a pod waits for a node. One floor covers a new namespace, and the others cover
failovers of the registry meanwhile. The option accepts at most 48 hours.
*/}}
{{- define "oncely.startSeconds" -}}
{{ min (mul 3 (include "oncely.floorSeconds" .)) 172800 }}
{{- end }}

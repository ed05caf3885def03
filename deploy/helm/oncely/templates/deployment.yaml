{{- $start := include "oncely.startSeconds" . | atoi }}
{{- $host := .Values.ipv6 | default false | ternary "[::]" "0.0.0.0" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  # An old pod stops only when a new one holds a node.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  progressDeadlineSeconds: {{ add $start 600 }}
  selector:
    matchLabels:
      {{- include "oncely.serviceLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "oncely.serviceLabels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "oncely.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "oncely.serviceLabels" . | nindent 14 }}
      containers:
        - name: oncely
          {{- include "oncely.container" . | nindent 10 }}
          args:
            - serve
            - "--http={{ $host }}:8080"
            - "--resp={{ $host }}:6380"
            - --token-file=/etc/oncely/token
            - {{ printf "--layout=%s" .Values.namespace.layout | quote }}
            - --start-timeout={{ $start }}s
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
            - {name: resp, containerPort: 6380}
          # The ports open once the pod holds a node. This probe outlasts the start timeout, so
          # that a pod which gets no node exits by itself and says why.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: {{ add $start 30 }}
          # /healthz does not depend on the registry, whose outage no restart would mend.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 3
          # The pause lets the pod leave the Service's endpoints before it stops listening.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: token, mountPath: /etc/oncely, readOnly: true}
      volumes:
        - name: token
          secret:
            secretName: {{ include "oncely.tokenSecret" . | quote }}
            items: [{key: token, path: token}]

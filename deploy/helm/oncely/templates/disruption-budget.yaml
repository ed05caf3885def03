apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  # A pod that cannot mint must not hold up the draining of its host.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "oncely.serviceLabels" . | nindent 6 }}

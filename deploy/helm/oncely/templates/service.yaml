apiVersion: v1
kind: Service
metadata:
  {{- include "oncely.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "oncely.serviceLabels" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: resp, port: 6380, targetPort: resp}

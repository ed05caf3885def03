# Needs the image of deploy/Dockerfile, an initialised namespace, and a secret:
#   kubectl create secret generic oncely --from-literal=registry=URL --from-literal=token=TOKEN
apiVersion: apps/v1
kind: Deployment
metadata:
  name: oncely
spec:
  replicas: 3
  selector:
    matchLabels: {app: oncely}
  template:
    metadata:
      labels: {app: oncely}
    spec:
      # Kubernetes would otherwise add ONCELY_PORT and other variables of its own.
      enableServiceLinks: false
      automountServiceAccountToken: false
      containers:
        - name: oncely
          image: oncely
          args: [serve, --token-file, /etc/oncely/token]
          env:
            - name: ONCELY_REGISTRY
              valueFrom:
                secretKeyRef: {name: oncely, key: registry}
          ports:
            - {name: http, containerPort: 8080}
            - {name: resp, containerPort: 6380}
          # The ports open once a node is claimed, which can take the start timeout, 45 s.
          # After a failover of the registry, a new pod waits for about a minute.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 120
          # This probe sends no request, because a restart would fix neither an outage of the
          # registry nor the limit on connections.
          livenessProbe:
            tcpSocket: {port: http}
          # A long registry outage takes every pod out of the Service, which stops UUIDs too. To
          # keep serving UUIDs, probe /healthz here and let callers handle 503.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
          # Lets the pod leave the Service's endpoints before it stops listening.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 100m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/oncely, readOnly: true}
      volumes:
        - name: secret
          secret: {secretName: oncely}
---
apiVersion: v1
kind: Service
metadata:
  name: oncely
spec:
  selector: {app: oncely}
  ports:
    - {name: http, port: 8080, targetPort: http}
    - {name: resp, port: 6380, targetPort: resp}

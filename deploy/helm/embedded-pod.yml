# An application that embeds the library, in the Kubernetes namespace of the release `oncely`.
# Its program calls `from_environment`, and shares its IDs with the service.
apiVersion: v1
kind: ServiceAccount
metadata: {name: orders, namespace: ids}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orders-oncely, namespace: ids}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oncely}
subjects:
  - {kind: ServiceAccount, name: orders, namespace: ids}
---
apiVersion: v1
kind: Pod
metadata: {name: orders, namespace: ids}
spec:
  serviceAccountName: orders
  securityContext:
    runAsNonRoot: true
    runAsUser: 65534
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: orders
      image: your-application
      env:
        - {name: ONCELY_REGISTRY, value: "kubernetes:"}
        # This is the chart's value namespace.name.
        - {name: ONCELY_NAMESPACE, value: default}
      securityContext:
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}

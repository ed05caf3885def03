# An application in the Kubernetes namespace `shop` that shares the IDs of the release in `ids`.
apiVersion: v1
kind: ServiceAccount
metadata: {name: checkout, namespace: shop}
---
# The binding belongs where the Leases are.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop-checkout-oncely, namespace: ids}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: oncely}
subjects:
  - {kind: ServiceAccount, name: checkout, namespace: shop}
---
apiVersion: v1
kind: Pod
metadata: {name: checkout, namespace: shop}
spec:
  serviceAccountName: checkout
  containers:
    - name: checkout
      image: your-application
      env:
        # A plain `kubernetes:` would look for the Leases in `shop`.
        - {name: ONCELY_REGISTRY, value: "kubernetes:ids"}

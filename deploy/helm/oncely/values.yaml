# docs/helm.md explains these values, and what happens when you change them.

# The image, with its registry and tag. With null, it is the release's image under the name that it
# has once it is loaded: `oncely:` and the chart's appVersion.
image: null
imagePullPolicy: IfNotPresent
imagePullSecrets: []  # as in a pod: [{name: NAME}]

# The ID space, and the settings with which an install creates it. An upgrade never changes them in
# the registry. After `oncely registry set`, put the new settings here too, because the floor of a
# namespace that is created again is computed from `lease` and `maxDrift`.
namespace:
  name: default
  layout: default
  lease: 30s
  maxDrift: 1s
  nodes: ""  # a range such as 0-511; empty means all

token:
  # A Secret with the key `token`. If this is empty, the chart generates a token once. You must
  # give a Secret with `helm template` or Argo CD, which would generate a new token each time.
  existingSecret: ""

registry:
  # A Secret with the key `registry`, which holds the URL of a network registry. If this is empty,
  # the records are Leases in the release's Kubernetes namespace.
  existingSecret: ""

replicas: 3
# Whether the pods listen on [::] instead of 0.0.0.0.
ipv6: false
# Further options of `oncely serve`, such as [--threads=2].
extraArgs: []

# With null, the image or the platform chooses the user, who must not be root.
runAsUser: 65534
resources:
  requests: {cpu: 100m, memory: 64Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""

# These objects need the Prometheus Operator.
prometheus:
  serviceMonitor: false
  rules: false
  labels: {}  # the labels by which your Prometheus selects both

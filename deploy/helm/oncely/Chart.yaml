apiVersion: v2
name: oncely
description: A highly available service of unique IDs, which keeps its records in Kubernetes Leases
version: 0.2.0
appVersion: 0.2.0
# The pods pause before they stop with the sleep action, which is on by default from 1.30.
kubeVersion: ">=1.30.0-0"

apiVersion: v1
kind: Namespace
metadata:
  name: fedauction-system
  labels:
    pod-security.kubernetes.io/enforce: restricted

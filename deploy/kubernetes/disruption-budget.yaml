apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: forewarm-worker
spec:
  maxUnavailable: 1
  # Every worker is unready while Redis is down, which must not block the drain of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: forewarm-worker

apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: forewarm-worker
spec:
  scaleTargetRef:
    name: forewarm-worker
  # Never zero: the workers report the gauges and keep the schedules, and a miss cannot wait for a pod.
  minReplicaCount: 2
  maxReplicaCount: 10
  triggers:
    # Not a Redis list scaler: runnable work is in sorted sets and a hash, and BullMQ's wait list is mostly empty.
    - type: prometheus
      # Replicas are the query's result divided by the threshold.
      metricType: AverageValue
      metadata:
        serverAddress: http://prometheus.monitoring.svc:9090
        # Each worker reports the whole fleet's figure, hence the max. If this Prometheus
        # scrapes other fleets too, add a label selector to both gauges.
        query: sum(max by (origin) (forewarm_backlog + forewarm_active_jobs))
        # Three quarters of a worker's default `concurrency`.
        threshold: "12"
        # With Redis down there are no gauges. As an error, that keeps the replicas as they are.
        ignoreNullValues: "false"

apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: tasks
  annotations:
    scaledobject.keda.sh/transfer-hpa-ownership: "true"
spec:
  scaleTargetRef: {name: tasks}
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      name: tasks
  triggers:
    - type: cpu
      metricType: Utilization
      metadata: {value: "70"}
    # The slots that the busiest game wants, against three quarters of SALAS_TASK_SLOTS for each replica.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: >-
          max(sum by (game) (avg_over_time(salas_tasks_running{namespace="salas"}[2m]))
          + max by (game) (avg_over_time(salas_task_backlog{namespace="salas"}[2m]))) or vector(0)
        threshold: "6"
        ignoreNullValues: "false"

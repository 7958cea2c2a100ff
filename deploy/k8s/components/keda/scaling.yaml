# Each threshold is for one replica.
# `kubectl apply` deletes nothing, so a cluster may still have the base's autoscaler. Each of these takes
# that one over, by its name, or KEDA would refuse to add a second.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: gateway
  annotations:
    scaledobject.keda.sh/transfer-hpa-ownership: "true"
spec:
  scaleTargetRef: {name: gateway}
  minReplicaCount: 2
  maxReplicaCount: 20
  advanced:
    horizontalPodAutoscalerConfig:
      name: gateway
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 900
          policies:
            - {type: Pods, value: 1, periodSeconds: 300}
  triggers:
    - type: cpu
      metricType: AverageValue
      metadata: {value: 500m}
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: sum(salas_connections{namespace="salas"})
        threshold: "5000"
        ignoreNullValues: "false"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: rooms
  annotations:
    scaledobject.keda.sh/transfer-hpa-ownership: "true"
spec:
  scaleTargetRef: {name: rooms}
  minReplicaCount: 2
  maxReplicaCount: 12
  advanced:
    horizontalPodAutoscalerConfig:
      name: rooms
  triggers:
    - type: cpu
      metricType: AverageValue
      metadata: {value: 500m}
    # A worker runs one game's rules one at a time, so it is full at one second a second, however little CPU they use.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(sum by (game) (rate(salas_rule_seconds_total{namespace="salas"}[2m])))
        threshold: "0.4"
        ignoreNullValues: "false"
    # Three quarters of SALAS_TASK_SLOTS. With the tasks component, workers run none.
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090
        query: max(sum by (game) (avg_over_time(salas_tasks_running{namespace="salas",pod=~"rooms-.*"}[2m]))) or vector(0)
        threshold: "6"
        ignoreNullValues: "false"

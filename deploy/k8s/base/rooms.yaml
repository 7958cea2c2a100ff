apiVersion: apps/v1
kind: Deployment
metadata:
  name: rooms
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: rooms}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rooms}
    spec:
      containers:
        - name: main
          args: [rooms]
          # 90 MB, and the batches at hand. Rooms are kept in Redis. A studio's game has two child processes,
          # and a bad rule can make each grow by SALAS_RULE_MEMORY_BYTES, so add 512Mi for each further game.
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 768Mi}
          env:
            - name: SALAS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_REDIS_URL}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rooms
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: rooms}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: rooms
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: rooms}
  minReplicas: 2
  maxReplicas: 12
  metrics:
    # A process can use one core, whatever it has requested.
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 500m}

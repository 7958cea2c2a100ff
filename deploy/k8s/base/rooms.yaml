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
          ports:
            - {name: stream, containerPort: 9105}
          # 90 MB, the batches at hand, and at most 32 MB of cached rooms. A studio's game has two child
          # processes, and a bad rule can make each grow by SALAS_RULE_MEMORY_BYTES: add 512Mi for each further game.
          resources:
            requests: {cpu: 500m, memory: 128Mi}
            limits: {memory: 768Mi}
          env:
            - name: SALAS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_REDIS_URL}
            # It sends none, but must know whether this is set.
            - name: SALAS_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_WEBHOOK_URL, optional: true}
            - {name: SALAS_STREAM_PORT, value: "9105"}
            - name: SALAS_STREAM_ADDRESS
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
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
    # A process can use one core, whatever it has requested. The pod's figure includes the children that run
    # a studio's rules and tasks.
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 500m}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: timer
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: timer}
  template:
    metadata:
      labels: {app.kubernetes.io/name: timer}
    spec:
      containers:
        - name: main
          args: [timer]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          env:
            - name: SALAS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_REDIS_URL}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: timer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: timer}

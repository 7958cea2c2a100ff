apiVersion: apps/v1
kind: Deployment
metadata:
  name: matchmaker
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: matchmaker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: matchmaker}
    spec:
      containers:
        - name: main
          args: [matchmaker]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 384Mi}
          env:
            - name: SALAS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_REDIS_URL}
            - name: SALAS_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_DATABASE_URL}
            - name: SALAS_WEBHOOK_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_WEBHOOK_URL, optional: true}
            - name: SALAS_WEBHOOK_SECRET
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_WEBHOOK_SECRET, optional: true}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: matchmaker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: matchmaker}

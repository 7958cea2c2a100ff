apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
    spec:
      containers:
        - name: main
          args: [gateway]
          # 90 MB, and 30 KB for each connection: 5,000 are requested, and 20,000 at the most are admitted.
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 1Gi}
          ports:
            - {name: players, containerPort: 9090}
          # The edge learns of a new gateway through DNS, whose answers may be cached for 30 s. Until then,
          # neither a rollout nor a drain may count on it.
          readinessProbe:
            initialDelaySeconds: 35
          env:
            - name: SALAS_LOADTEST_TOKEN
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_LOADTEST_TOKEN, optional: true}
            - name: SALAS_JWT_KEY
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_JWT_KEY, optional: true}
            - name: SALAS_SERVER_KEY
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_SERVER_KEY, optional: true}
---
# The gateways that are ready, for the load test.
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: players, port: 9090, targetPort: players}
---
# All of them, for the edge: it checks readiness itself, and must still reach a gateway that is stopping.
apiVersion: v1
kind: Service
metadata:
  name: gateway-all
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: gateway}
  ports:
    - {name: players, port: 9090, targetPort: players}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gateway
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: gateway
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # A process can use one core, whatever it has requested.
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 500m}
  behavior:
    # Each gateway that goes makes its players reconnect.
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: tasks
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: tasks}
  template:
    metadata:
      labels: {app.kubernetes.io/name: tasks, app.kubernetes.io/part-of: salas}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 25
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: salas
          args: [tasks]
          ports:
            - {name: admin, containerPort: 9100}
          # Each slot is a child process: size the pod for SALAS_TASK_SLOTS of your largest task.
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 2Gi}
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: SALAS_AMQP_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_AMQP_URL}
            - name: SALAS_REDIS_URL
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_REDIS_URL}
            - name: SALAS_CONSOLE_TOKEN
              valueFrom:
                secretKeyRef: {name: salas, key: SALAS_CONSOLE_TOKEN, optional: true}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            initialDelaySeconds: 30
            timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tasks
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: tasks}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: tasks
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: tasks}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # For tasks that compute. Those that wait for I/O need the component keda-tasks.
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tasks
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: tasks}
  policyTypes: [Egress]
  # HTTPS, for what tasks call. Add the ports of your own servers.
  egress:
    - ports: [{port: 443}]

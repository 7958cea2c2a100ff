# It holds nothing that has to outlive it, so it has no volume claim.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rabbitmq
spec:
  # Two unrelated brokers behind one name would split the services between them.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rabbitmq}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rabbitmq}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: rabbitmq:4.2
          env:
            - {name: RABBITMQ_DEFAULT_USER, value: salas}
            - {name: RABBITMQ_DEFAULT_PASS, value: dev}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          ports:
            - {name: amqp, containerPort: 5672}
            - {name: prometheus, containerPort: 15692}
          readinessProbe:
            tcpSocket: {port: amqp}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/rabbitmq}
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: rabbitmq
spec:
  selector: {app.kubernetes.io/name: rabbitmq}
  ports:
    - {name: amqp, port: 5672, targetPort: amqp}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rabbitmq
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rabbitmq}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/name, operator: In, values: [gateway, rooms, matchmaker, timer, tasks]}
      ports: [{port: 5672}]

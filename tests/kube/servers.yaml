# Stands in for servers outside the cluster: these have the node's address, and a drain leaves them alone.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: servers, namespace: default}
spec:
  selector:
    matchLabels: {app: servers}
  template:
    metadata:
      labels: {app: servers}
    spec:
      hostNetwork: true
      automountServiceAccountToken: false
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: redis
          image: redis:8.2
          args: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory, 256mb]
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 1}
        - name: rabbitmq
          image: rabbitmq:4.2
          env: [{name: RABBITMQ_DEFAULT_USER, value: salas}, {name: RABBITMQ_DEFAULT_PASS, value: test}]
          readinessProbe: {tcpSocket: {port: 5672}, periodSeconds: 1}
          volumeMounts: [{name: rabbitmq, mountPath: /var/lib/rabbitmq}]
        - name: postgres
          image: postgres:17
          env: [{name: POSTGRES_USER, value: salas}, {name: POSTGRES_PASSWORD, value: test}, {name: PGDATA, value: /data/pg}]
          readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
          volumeMounts: [{name: sockets, mountPath: /var/run/postgresql}]
      volumes: [{name: rabbitmq, emptyDir: {}}, {name: sockets, emptyDir: {}}]

apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  replicas: 2
  # Time for a load balancer to find the new pod before an old one goes.
  minReadySeconds: 20
  selector:
    matchLabels: {app.kubernetes.io/name: edge}
  template:
    metadata:
      labels: {app.kubernetes.io/name: edge}
    spec:
      containers:
        - name: main
          image: haproxy:3.0-alpine
          # 25 MB, and 37 KB for each TLS connection: 6,000 are requested, and 20,000 at the most are admitted.
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1536Mi}
          ports:
            - {name: http, containerPort: 8080}
            - {name: https, containerPort: 8443}
            - {name: admin, containerPort: 8404}
          env:
            - name: NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: EDGE_GATEWAYS
              value: gateway-all.$(NAMESPACE).svc.cluster.local
          readinessProbe:
            httpGet: {path: /healthz, port: admin}
            # It has first to find the gateways.
            initialDelaySeconds: 3
            periodSeconds: 5
          volumeMounts:
            - {name: config, mountPath: /usr/local/etc/haproxy, readOnly: true}
      volumes:
        - name: config
          configMap: {name: edge}
---
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  selector: {app.kubernetes.io/name: edge}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: edge
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: edge}

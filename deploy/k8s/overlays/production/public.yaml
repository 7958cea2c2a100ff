# Values that read SITE come from site.env.
apiVersion: v1
kind: Service
metadata:
  name: edge
spec:
  type: LoadBalancer
  # Otherwise a node would put its own address in place of the client's.
  externalTrafficPolicy: Local
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: edge
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - {name: EDGE_HOST, value: SITE}
            - {name: EDGE_TLS, value: /etc/tls}
          volumeMounts:
            - {name: tls, mountPath: /etc/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: SITE}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  template:
    spec:
      containers:
        - name: main
          # A flag, because an empty one allows no other origin, whereas an empty variable allows all.
          args: [gateway, --origins, SITE]

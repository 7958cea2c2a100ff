apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: nothing-but-dns
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: edge
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: edge}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 8080}, {port: 8443}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      ports: [{port: 9090}, {port: 9100}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: loadtest
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: loadtest}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      ports: [{port: 9090}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: edge}
      ports: [{port: 9090}, {port: 9100}]
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: loadtest}
      ports: [{port: 9090}]
  egress:
    # By port, since the servers may be anywhere: AMQP, with and without TLS.
    - ports: [{port: 5671}, {port: 5672}]
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: rooms}
      ports: [{port: 9105}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: direct-streams
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rooms}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: gateway}
      ports: [{port: 9105}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workers
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [rooms, matchmaker, timer, tasks]}
  policyTypes: [Egress]
  # AMQP and Redis, with and without TLS, and Sentinel.
  egress:
    - ports: [{port: 5671}, {port: 5672}, {port: 6379}, {port: 6380}, {port: 26379}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: studio-services
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [gateway, matchmaker]}
  policyTypes: [Egress]
  # An issuer's keys, and webhooks.
  egress:
    - ports: [{port: 443}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: database
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: matchmaker}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: traces
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: salas}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9100}, {port: 8404}, {port: 15692}]

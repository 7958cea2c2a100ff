# An overlay adds the Secret `salas`, with the two URLs, and a way in.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - gateway.yaml
  - rooms.yaml
  - matchmaker.yaml
  - timer.yaml
  - edge.yaml
  - loadtest.yaml
  - network.yaml
  - ../../edge
patches:
  - path: every-service.yaml
    target: {kind: Deployment, name: gateway|rooms|matchmaker|timer}
  - path: every-deployment.yaml
    target: {kind: Deployment}
configMapGenerator:
  - name: settings
    literals:
      # Where pod networks usually lie. Only the edge may reach a gateway, and it overwrites X-Forwarded-For.
      - SALAS_TRUSTED_PROXIES=10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10

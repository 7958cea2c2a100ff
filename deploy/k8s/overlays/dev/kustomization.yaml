# For a laptop's cluster: its own servers, passwords that are no secret, and nothing exposed.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: salas
resources:
  - ../../base
  - ../../components/servers
images:
  - {name: salas, newName: salas, newTag: dev}
secretGenerator:
  - name: salas
    literals:
      - SALAS_AMQP_URL=amqp://salas:dev@rabbitmq:5672/
      - SALAS_REDIS_URL=redis://redis:6379
      - SALAS_DATABASE_URL=postgresql://salas:dev@postgres:5432/salas
      - SALAS_LOADTEST_TOKEN=only-for-a-laptop
patches:
  - target: {kind: Deployment, name: gateway|rooms|matchmaker|timer|edge}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}
  - target: {kind: Deployment, name: matchmaker|timer|edge}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}

# Needs site.env filled in, and the Secret `salas` with SALAS_REDIS_URL, SALAS_AMQP_URL and SALAS_DATABASE_URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: salas
resources:
  - ../../base
#components:
#  - ../../components/monitoring
#  - ../../components/tasks
#  - ../../components/keda
#  - ../../components/keda-tasks
patches:
  - path: public.yaml
configMapGenerator:
  # Any other SALAS_ setting goes here.
  - name: settings
    behavior: merge
    literals:
      - SALAS_LOG_LEVEL=info
  - name: site.env
    envs: [site.env]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
transformers:
  - ../../site

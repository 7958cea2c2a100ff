# Needs site.env filled in, and the Secret `salas` with SALAS_REDIS_URL, SALAS_AMQP_URL and SALAS_DATABASE_URL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: salas
resources:
  - ../../base
#components:
#  - ../../components/monitoring
#  - ../../components/keda
patches:
  - path: public.yaml
configMapGenerator:
  # Any other SALAS_ setting goes here.
  - name: settings
    behavior: merge
    literals:
      - SALAS_LOG_LEVEL=info
  - name: site
    envs: [site.env]
    options:
      annotations: {config.kubernetes.io/local-config: "true"}
replacements:
  - source: {kind: ConfigMap, name: site, fieldPath: data.IMAGE}
    targets:
      - select: {kind: Deployment}
        reject: [{name: edge}]
        fieldPaths: [spec.template.spec.containers.0.image]
      - select: {kind: CronJob}
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.image]
  - source: {kind: ConfigMap, name: site, fieldPath: data.HOST}
    targets:
      - select: {kind: Deployment, name: edge}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=EDGE_HOST].value"]
  - source: {kind: ConfigMap, name: site, fieldPath: data.TLS_SECRET}
    targets:
      - select: {kind: Deployment, name: edge}
        fieldPaths: ["spec.template.spec.volumes.[name=tls].secret.secretName"]
  - source: {kind: ConfigMap, name: site, fieldPath: data.ORIGINS}
    targets:
      - select: {kind: Deployment, name: gateway}
        fieldPaths: [spec.template.spec.containers.0.args.2]

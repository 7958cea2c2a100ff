apiVersion: builtin
kind: ReplacementTransformer
metadata:
  name: site
replacements:
  - source: {kind: ConfigMap, name: site.env, fieldPath: data.IMAGE}
    targets:
      - select: {kind: Deployment}
        reject: [{name: edge}]
        fieldPaths: [spec.template.spec.containers.0.image]
      - select: {kind: CronJob}
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.image]
  - source: {kind: ConfigMap, name: site.env, fieldPath: data.HOST}
    targets:
      - select: {kind: Deployment, name: edge}
        fieldPaths: ["spec.template.spec.containers.0.env.[name=EDGE_HOST].value"]
  - source: {kind: ConfigMap, name: site.env, fieldPath: data.TLS_SECRET}
    targets:
      - select: {kind: Deployment, name: edge}
        fieldPaths: ["spec.template.spec.volumes.[name=tls].secret.secretName"]
  - source: {kind: ConfigMap, name: site.env, fieldPath: data.ORIGINS}
    targets:
      - select: {kind: Deployment, name: gateway}
        fieldPaths: [spec.template.spec.containers.0.args.2]

# One of each server, for a laptop.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - redis.yaml
  - rabbitmq.yaml
  - postgres.yaml

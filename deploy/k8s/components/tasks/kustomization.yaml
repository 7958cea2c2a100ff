# Runs games' tasks in pods of their own, which scale apart from the rooms workers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - tasks.yaml
patches:
  - target: {kind: Deployment, name: rooms}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: SALAS_TASK_SLOTS, value: "0"}

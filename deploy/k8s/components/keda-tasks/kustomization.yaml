# Scales the pods of the tasks component on their slots and their backlog. List it after that one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaling.yaml
patches:
  - target: {kind: HorizontalPodAutoscaler, name: tasks}
    patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: any}

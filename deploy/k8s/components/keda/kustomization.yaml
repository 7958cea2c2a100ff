# Scales on connections, rules' time and tasks as well as on CPU. Needs KEDA, and a Prometheus that scrapes Salas.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaling.yaml
patches:
  # KEDA writes the autoscalers from now on, and each apply would undo that.
  - target: {kind: HorizontalPodAutoscaler, name: gateway|rooms}
    patch: |
      $patch: delete
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: any}

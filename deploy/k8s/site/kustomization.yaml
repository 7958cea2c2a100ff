# Puts the values of an overlay's site.env in their places. It is a transformer, so that it follows every component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - values.yaml

# A standing Ray cluster for `ray job submit`. While idle, it holds no GPU.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - raycluster.yaml
components:
  - ../site

# What outlives a sweep: the namespace, the shared home, and who may connect to whom.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - environment.yaml
  - home.yaml
  - network.yaml
components:
  - ../site

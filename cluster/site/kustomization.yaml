# What differs from one Kubernetes cluster to the next. Every other folder includes this one.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

namespace: cyclesweep

# Give each build a new tag: nodes keep the images that they have pulled.
images:
  - name: cyclesweep
    newName: registry.example.com/cyclesweep
    newTag: "1"

# The home needs a storage class that many nodes can mount at once.
patches:
  - target: {kind: PersistentVolumeClaim, name: home}
    patch: |
      - {op: add, path: /spec/storageClassName, value: shared-filesystem}
      - {op: add, path: /spec/resources, value: {requests: {storage: 1Ti}}}

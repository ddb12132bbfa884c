# One sweep, on a Ray cluster that exists for it alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rayjob.yaml
  - ../raycluster
components:
  - ../site

# The RayCluster only lends its spec, and is left out of the output.
patches:
  - target: {kind: RayCluster}
    patch: |
      - {op: add, path: /metadata/annotations/config.kubernetes.io~1local-config, value: "true"}
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
        options: {create: true}
  # Losing the submitter too often fails the job, so it also stays off spot nodes.
  - source: {kind: RayCluster, fieldPath: spec.headGroupSpec.template.spec.affinity}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.submitterPodTemplate.spec.affinity]
        options: {create: true}

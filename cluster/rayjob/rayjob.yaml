apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  # The cluster starts with no GPU to count, and spot GPUs can be gone for hours.
  entrypoint: >-
    python -m orchestrator.sweep epic --demo
    --gpus-per-worker 1 --wait-for-workers 12h
  backoffLimit: 5 # Each retry builds a new cluster, where the same command continues.
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    metadata:
      labels: {app: ray-submitter}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: submitter
          image: cyclesweep
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}

# ../rayjob takes this spec too.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
spec:
  rayVersion: 2.61.0 # As in constraints.txt.
  authOptions:
    mode: token # KubeRay puts a random one into a Secret with the cluster's name.
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
    envFrom: &environment
      - configMapRef: {name: environment}
    securityContext: &unprivileged
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}

  # The head runs the driver, the orchestrator and the Tune trials, and trains nothing.
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      num-cpus: "0"
    template:
      metadata:
        labels: {app: ray-head}
        annotations:
          cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
          karpenter.sh/do-not-disrupt: "true"
      spec:
        # Losing the head costs a whole retry, and not every cloud taints its spot nodes.
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - {key: cloud.google.com/gke-spot, operator: NotIn, values: ["true"]}
                    - {key: eks.amazonaws.com/capacityType, operator: NotIn, values: [SPOT]}
                    - {key: karpenter.sh/capacity-type, operator: NotIn, values: [spot]}
                    - {key: kubernetes.azure.com/scalesetpriority, operator: NotIn, values: [spot]}
        enableServiceLinks: false
        terminationGracePeriodSeconds: 120
        securityContext: &non-root
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
          fsGroup: 1000
          fsGroupChangePolicy: OnRootMismatch
          seccompProfile: {type: RuntimeDefault}
        containers:
          - name: ray
            image: cyclesweep
            envFrom: *environment
            env:
              - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
              - {name: MLFLOW_TRACKING_USERNAME, value: admin}
              - name: MLFLOW_TRACKING_PASSWORD
                valueFrom:
                  secretKeyRef: {name: passwords, key: mlflow}
              # A stopped sweep marks its runs in MLflow. The job, and then the node, wait for it.
              - {name: RAY_JOB_STOP_WAIT_TIME_S, value: "90"}
              - {name: RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S, value: "100"}
            resources:
              requests: {cpu: "2", memory: 16Gi}
              limits: {memory: 16Gi} # Add 0.5 GB for each worker group beyond eight.
            securityContext: *unprivileged
            volumeMounts: &mounts
              - {name: home, mountPath: /mnt/cyclesweep}
        volumes: &volumes
          - name: home
            persistentVolumeClaim: {claimName: home}

  workerGroupSpecs:
    - groupName: gpu
      minReplicas: 0
      maxReplicas: 8
      rayStartParams: {}
      template:
        metadata:
          labels: {app: ray-worker}
        spec:
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            - {key: cloud.google.com/gke-spot, operator: Exists, effect: NoSchedule}
            - {key: kubernetes.azure.com/scalesetpriority, operator: Exists, effect: NoSchedule}
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext: *non-root
          containers:
            - name: ray
              image: cyclesweep
              envFrom: *environment
              resources:
                limits: {nvidia.com/gpu: 1, cpu: "4", memory: 24Gi}
              securityContext: *unprivileged
              volumeMounts: *mounts
          volumes: *volumes

# The variables of every pod that mounts the home.
apiVersion: v1
kind: ConfigMap
metadata:
  name: environment
data:
  CYCLESWEEP_HOME: /mnt/cyclesweep
  HF_HOME: /mnt/cyclesweep/huggingface # A backbone is downloaded once, for all nodes.
  HF_HUB_DISABLE_TELEMETRY: "1"
  MLFLOW_DISABLE_TELEMETRY: "true"
  RAY_USAGE_STATS_ENABLED: "0"
  RAY_USAGE_STATS_REPORT_URL: none # `ray start` would report that reporting is off.

apiVersion: v1
kind: Service
metadata:
  name: mlflow
spec:
  selector: {app: mlflow}
  ports:
    - port: 5000
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mlflow
spec:
  serviceName: mlflow
  selector:
    matchLabels: {app: mlflow}
  template:
    metadata:
      labels: {app: mlflow}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # They would set MLFLOW_PORT, which the server reads, to a URL.
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # A newer MLflow refuses to start on an older one's tables.
        - name: upgrade
          image: cyclesweep
          command: [mlflow, db, upgrade, "postgresql+psycopg://"]
          env: &environment
            - {name: PGHOST, value: postgres}
            - {name: PGDATABASE, value: mlflow}
            - {name: PGUSER, value: mlflow}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: postgres}
            - name: MLFLOW_AUTH_ADMIN_PASSWORD
              valueFrom:
                secretKeyRef: {name: passwords, key: mlflow}
            - name: MLFLOW_FLASK_SERVER_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: passwords, key: cookies}
            - {name: MLFLOW_AUTH_CONFIG_PATH, value: /etc/mlflow/auth.ini}
            - {name: MLFLOW_DISABLE_TELEMETRY, value: "true"}
            # These serve language models alone, with further processes and calls to other hosts.
            - {name: MLFLOW_ENABLE_AI_GATEWAY, value: "false"}
            - {name: MLFLOW_MODEL_CATALOG_URI, value: ""}
            - {name: MLFLOW_SERVER_ENABLE_JOB_EXECUTION, value: "false"}
          resources: &resources
            requests: {cpu: 500m, memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext: &unprivileged
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      containers:
        - name: mlflow
          image: cyclesweep
          command: [mlflow, server]
          args:
            - --app-name=basic-auth
            - --backend-store-uri=postgresql+psycopg://
            - --artifacts-destination=/mnt/artifacts
            - --host=0.0.0.0
            - --port=5000
            - --workers=1
            # The Service's names, and a forwarded port. Add the name of any Ingress.
            - --allowed-hosts=mlflow:5000,mlflow.*.svc:5000,mlflow.*.svc.cluster.local:5000,localhost:*,127.0.0.1:*
          env: *environment
          ports:
            - containerPort: 5000
          startupProbe:
            httpGet: &health {path: /health, port: 5000}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: *health
            timeoutSeconds: 10
            failureThreshold: 6
          resources: *resources
          securityContext: *unprivileged
          volumeMounts:
            - {name: artifacts, mountPath: /mnt/artifacts}
            - {name: auth, mountPath: /etc/mlflow, readOnly: true}
      volumes:
        - name: auth
          configMap: {name: mlflow-auth}
  volumeClaimTemplates:
    - metadata:
        name: artifacts
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}

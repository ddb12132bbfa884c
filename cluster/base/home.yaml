# Data, rounds and results. ../site gives its class and size.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: home
spec:
  accessModes: [ReadWriteMany]
---
# The idle pod files-0, for copying data in and results out when no Ray cluster is up.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: files
spec:
  serviceName: files
  selector:
    matchLabels: {app: files}
  template:
    metadata:
      labels: {app: files}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: files
          image: cyclesweep
          command: [sleep, infinity]
          envFrom:
            - configMapRef: {name: environment}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 8Gi} # Room for `prepare --download`.
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /mnt/cyclesweep}
      volumes:
        - name: home
          persistentVolumeClaim: {claimName: home}

# An MLflow server with a login. Runs and users are in Postgres, and artifacts on a volume.
# Both volumes belong to StatefulSets, so `kubectl delete -k` leaves them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - postgres.yaml
  - server.yaml
configMapGenerator:
  - name: mlflow-auth
    files: [auth.ini]
components:
  - ../site

# No pod accepts a connection, except as the policies below allow. `kubectl port-forward` does not
# pass through them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
# Ray, NCCL and torch's rendezvous choose their ports, and not all of them ask for the token.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray-nodes
spec:
  podSelector: &ray-nodes
    matchExpressions:
      - {key: app, operator: In, values: [ray-head, ray-worker]}
  ingress:
    - from:
        - podSelector: *ray-nodes
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ray-jobs
spec:
  podSelector:
    matchLabels: {app: ray-head}
  ingress:
    - ports:
        - port: 8265
      from:
        - podSelector:
            matchLabels: {app: ray-submitter}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay-system}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: mlflow
spec:
  podSelector:
    matchLabels: {app: mlflow}
  ingress:
    - ports:
        - port: 5000
      from:
        - podSelector:
            matchLabels: {app: ray-head}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: postgres
spec:
  podSelector:
    matchLabels: {app: postgres}
  ingress:
    - ports:
        - port: 5432
      from:
        - podSelector:
            matchLabels: {app: mlflow}

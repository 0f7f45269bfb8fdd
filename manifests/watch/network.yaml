# Generated from ../chart by "make generate".
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bowline-watch
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: bowline-watch}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: argocd-repo-server}
        # Label the namespaces of Prometheus, and of whatever sends webhooks.
        - namespaceSelector:
            matchLabels: {bowline/ingress: allowed}
---
apiVersion: v1
kind: Service
metadata:
  name: bowline-watch
spec:
  selector: {app.kubernetes.io/name: bowline-watch}
  ports:
    - {name: http, port: 8080, targetPort: http}

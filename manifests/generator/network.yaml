# Generated from ../chart by "make generate".
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bowline-generator
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: bowline-generator}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: http}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: argocd-applicationset-controller}
        - podSelector:
            matchLabels: {app.kubernetes.io/name: argocd-server}
        # Label the namespaces of Prometheus, and of whatever sends webhooks.
        - namespaceSelector:
            matchLabels: {bowline/ingress: allowed}
---
apiVersion: v1
kind: Service
metadata:
  name: bowline-generator
spec:
  selector: {app.kubernetes.io/name: bowline-generator}
  ports:
    - {name: http, port: 8080, targetPort: http}

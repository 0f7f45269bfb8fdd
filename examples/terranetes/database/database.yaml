apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: database
spec:
  url: https://git.example.com/acme/terraform-database.git
  ref:
    commit: <var:commit>
  interval: 10m
---
apiVersion: terraform.appvia.io/v1alpha1
kind: Configuration
metadata:
  name: database
  annotations:
    # Removing this file must not destroy the database.
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  module: http::http://source-controller.flux-system.svc.cluster.local/gitrepository/shop/database/<var:commit>.tar.gz
  providerRef:
    name: aws
  enableAutoApproval: true
  variables:
    vpc_id: <tf:network.vpc_id>
    subnet_ids: <tf:network.private_subnets>
  writeConnectionSecretToRef:
    name: db
    keys: [endpoint, port, password]

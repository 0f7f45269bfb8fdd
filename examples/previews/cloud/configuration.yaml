apiVersion: terraform.appvia.io/v1alpha1
kind: Configuration
metadata:
  name: "vote-pr-<var:number>"
spec:
  module: git::https://git.example.com/acme/modules.git//bucket?ref=v1.0.0
  providerRef: {name: aws}
  enableAutoApproval: true
  variables:
    bucket: "acme-vote-pr-<var:number>"
    force_destroy: true
  writeConnectionSecretToRef:
    name: "vote-pr-<var:number>"

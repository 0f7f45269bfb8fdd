vars:
  stage: development
sources:
  infra: {from: shop-<var:stage>}
helmfile:
  environment: <var:stage>
rollout: true

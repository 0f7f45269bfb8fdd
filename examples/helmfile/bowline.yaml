sources:
  # What `terraform output -json` printed. In production, name one of the operator's sources here.
  infra: {file: ../outputs.json, allowSensitive: true}
rollout: true

sources:
  infra: {file: ../outputs.json}
vars:
  replicas: "1"

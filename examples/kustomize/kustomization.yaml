resources:
  - shop.yaml
configMapGenerator:
  # The generated name changes with the output, so the pods restart.
  - name: shop
    literals:
      - DATABASE_URL=postgres://<tf:infra.db.host>:<tf:infra.db.port>/shop

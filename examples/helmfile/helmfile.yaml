releases:
  - name: shop
    namespace: shop
    chart: ./chart
    values:
      - settings:
          DB_HOST: <tf:infra.db.host>
          DB_PORT: <tf:infra.db.port>
          SUBNETS: <tf:infra.subnets | join ','>
        password: <tf:infra.db_password>

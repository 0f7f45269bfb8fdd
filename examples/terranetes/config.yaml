sources:
  network:
    backend: s3
    config: {bucket: acme-state, key: network.tfstate, region: eu-west-3}
    allow: {repos: ["https://git.example.com/acme/*"], outputs: [vpc_id, private_subnets]}
  db:
    secret: {namespace: shop, name: db, format: terranetes, public: [endpoint, port]}
    allow: {repos: ["https://git.example.com/acme/*"]}

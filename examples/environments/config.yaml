# The operator's file. The pipeline that runs `bowline lock` reads it too.
sources:
  shop-development:
    backend: s3
    config: &state {bucket: acme-state, key: shop.tfstate, region: eu-west-3}
    workspace: development
    allow: {repos: [&repo "https://git.example.com/acme/shop.git"]}
  shop-staging:
    backend: s3
    config: *state
    workspace: staging
    allow: {repos: [*repo], applications: [shop-staging], revisions: [main]}
  shop-production:
    backend: s3
    config: *state
    workspace: production
    allow: {repos: [*repo], applications: [shop-production], revisions: [main]}
forges:
  acme:
    type: gitea
    api: https://git.example.com
    tokenFile: /run/secrets/bowline/gitea
    allow: {repos: [acme/shop]}

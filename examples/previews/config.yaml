# The operator's file.
forges:
  github:
    type: github
    tokenFile: /run/secrets/bowline/github
    allow: {repos: ["acme/*"]}
repositories:
  - url: oci://registry.example.com
    username: ci
    passwordFile: /run/secrets/bowline/registry
    allow: {generator: true}

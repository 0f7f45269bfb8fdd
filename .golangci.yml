# One configuration for the product and for test/, which is a module of its own.
version: "2"

run:
  build-tags: [e2e, bench, soak]

linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - gocheckcompilerdirectives
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

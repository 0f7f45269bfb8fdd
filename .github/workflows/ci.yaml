name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    name: Test on Argo CD ${{ matrix.argocd }}, ${{ matrix.plugin }} plugin
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {argocd: "3.4", plugin: native, run: bash .ci/run}
          - {argocd: "3.4", plugin: stock, run: make e2e}
          - {argocd: "2.14", plugin: native, run: make e2e}
          - {argocd: "2.14", plugin: stock, run: make e2e}
    env:
      ARGOCD: ${{ matrix.argocd }}
      PLUGIN: ${{ matrix.plugin }}
    steps:
      # The upgrade test builds the previous release from the history.
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - uses: mamba-org/setup-micromamba@v2
      # The end-to-end tests make a network namespace, which Ubuntu otherwise allows only to root.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ${{ matrix.run }}

  checks:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Look for known vulnerabilities, run: go run golang.org/x/vuln/cmd/govulncheck@latest ./cmd/...}
          - {name: Look for data races in every package, run: make race RACE=./...}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: ${{ matrix.run }}

  macos:
    name: Build on macOS
    runs-on: macos-15
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make build && bin/bowline version

  image:
    name: Build the images
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod}
      - run: make image
      - run: make image VARIANT=opentofu IMAGE=bowline:opentofu
      - run: docker run --rm --read-only --tmpfs /tmp bowline:local version

  release:
    name: Release
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, macos, image]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version-file: go.mod, cache: false}
      - uses: mamba-org/setup-micromamba@v2
      - run: make release
        env:
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}

#!/usr/bin/env bash
# Builds the programs whose libraries Bowline links, at the same versions. Helm's minor versions treat
# nulls and blank lines differently, so conda-forge's older programs would not do for every case.
# Usage, from the checkout's root: build.sh DIR
set -euo pipefail

build() {
	local file=$1 module=$2 command=$3 variable=$4
	go build -ldflags "-s -w ${5:-} -X $variable=$(go list -m -f '{{.Version}}' "$module")" -o "$file" "$module$command"
}

build "$1/helmfile" github.com/helmfile/helmfile "" go.szostok.io/version.version
# Unless it is told otherwise when it is linked, Helm 3 assumes Kubernetes 1.20.
build "$1/helm3/helm" helm.sh/helm/v3 /cmd/helm helm.sh/helm/v3/internal/version.version "-X helm.sh/helm/v3/pkg/chartutil.k8sVersionMinor=37"
build "$1/helm4/helm" helm.sh/helm/v4 /cmd/helm helm.sh/helm/v4/internal/version.version

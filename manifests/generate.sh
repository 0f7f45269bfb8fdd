#!/usr/bin/env bash
# Writes the Kustomize manifests from the chart. `make generate` runs it.
# Usage: generate.sh DIR    Leaves them in DIR/generator, DIR/watch, DIR/monitoring and DIR/stock.
set -euo pipefail
chart=$(dirname "$0")/chart
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

helm template bowline "$chart" --output-dir "$work" >/dev/null \
	--set monitoring.podMonitors=true,monitoring.rules=true,monitoring.dashboard=true,networkPolicy.sidecar=true
for file in "$work"/bowline/templates/*/*.yaml; do
	name=${file#"$work/bowline/templates/"}
	mkdir -p "$1/$(dirname "$name")"
	{
		echo '# Generated from ../chart by "make generate".'
		sed -e 1d -e '/^# Source: /d' "$file"
	} >"$1/$name"
done
mkdir -p "$1/stock"
cp "$chart/files/plugin.yaml" "$1/stock"

#!/usr/bin/env bash
# Installs the emulators of Azure's and Google Cloud's storage, which conda-forge lacks.
# Usage, from the checkout's root: install-emulators.sh DIR    Leaves them in DIR/bin.
set -euo pipefail
azurite=azurite@3.35.0
fake_gcs_server=github.com/fsouza/fake-gcs-server@v1.56.1

PATH="$1/bin:$PATH" npm install --prefix "$1/azurite" --ignore-scripts --no-audit --no-fund --loglevel=error "$azurite"
ln -sf ../azurite/node_modules/.bin/azurite-blob "$1/bin/"

# Built against a copy of Bowline's requirements, it finds Google's libraries already compiled.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp go.mod go.sum "$work/"
go get -C "$work" "$fake_gcs_server"
go build -C "$work" -ldflags '-s -w' -o "$1/bin/" "${fake_gcs_server%@*}"
cp "$0" "$1/emulators.sh"

#!/usr/bin/env bash
# Builds Argo CD from its Go module, with the dependencies that its own go.sum pins.
# Usage: build.sh 3.2|2.14 DIR    Leaves DIR/bin and DIR/manifests.
set -euo pipefail

case ${1:-} in
3.2) major=v3 release=v3.2.11 ;;
2.14) major=v2 release=v2.14.21 ;;
*)
	echo "no Argo CD \"${1:-}\" is pinned: use ARGOCD=3.2 or ARGOCD=2.14" >&2
	exit 2
	;;
esac
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$2"
out=$(cd "$2" && pwd)
module=github.com/argoproj/argo-cd/$major

# Go's build cache is keyed by directory, so a fixed one makes a rebuild quick.
source=$out/source
rm -rf "$source"
trap 'rm -rf "$source"' EXIT
(cd / && go mod download "$module@$release")
cp -R "$(go env GOMODCACHE)/$module@$release" "$source"
chmod -R u+w "$source"
cd "$source"

# The only change: the controller's metrics address has no flag, and a test must not listen beyond loopback.
grep -q '"0\.0\.0\.0:%d"' controller/appcontroller.go
sed -i.orig 's/"0\.0\.0\.0:%d"/"127.0.0.1:%d"/' controller/appcontroller.go

mkdir -p cmd/slim "$out/bin"
sed -e '/^\/\/go:build/d' -e "s#argo-cd/v3#argo-cd/$major#" "$here/main.go" >cmd/slim/main.go
# Debug tables cost compile time. The standard library keeps them, to share its cached build with Bowline's.
GOWORK=off CGO_ENABLED=0 go build -buildvcs=false -gcflags=all=-dwarf=false -gcflags=std= \
	-ldflags "-s -w -X $module/common.version=${release#v}" -o "$out/bin/argocd" ./cmd/slim

for program in application-controller applicationset-controller cmp-server repo-server; do
	ln -sf argocd "$out/bin/argocd-$program"
done
rm -rf "$out/manifests"
mkdir "$out/manifests"
cp -R manifests/crds manifests/install.yaml "$out/manifests"

#!/usr/bin/env bash
# Installs Argo CD. 3.4 is conda-forge's program, which test/programs.txt pins. The older versions are built from their
# Go modules, with the dependencies that their own go.sum pins.
# Usage, from the checkout's root: install.sh 3.4|3.2|2.14 TOOLS    Leaves bin and manifests in TOOLS/argocd-VERSION.
set -euo pipefail

case ${1:-} in
3.4) ;;
3.2) major=v3 release=v3.2.11 ;;
2.14) major=v2 release=v2.14.21 ;;
*)
	echo "no Argo CD \"${1:-}\" is pinned: use ARGOCD=3.4, ARGOCD=3.2 or ARGOCD=2.14" >&2
	exit 2
	;;
esac
here=$(cd "$(dirname "$0")" && pwd)
out=$(cd "$2" && pwd)/argocd-$1
rm -rf "$out/manifests"
mkdir -p "$out/bin" "$out/manifests"
for program in application-controller applicationset-controller cmp-server repo-server; do
	ln -sf argocd "$out/bin/argocd-$program"
done

if [ "$1" = 3.4 ]; then
	ln -sf ../../bin/argocd "$out/bin/argocd"
	cp -R "$here/crds" "$out/manifests"
	# The package has no manifests, so the patches are tried on those of the Argo CD that Bowline links.
	linked=github.com/argoproj/argo-cd/v2
	go mod download "$linked"
	install -m 644 "$(go list -m -f '{{.Dir}}' "$linked")/manifests/install.yaml" "$out/manifests"
	exit
fi

module=github.com/argoproj/argo-cd/$major

# Go's build cache is keyed by directory, so a fixed one makes a rebuild quick.
source=$out/source
rm -rf "$source"
trap 'rm -rf "$source"' EXIT
(cd / && go mod download "$module@$release")
cp -R "$(go env GOMODCACHE)/$module@$release" "$source"
chmod -R u+w "$source"
cd "$source"

mkdir -p cmd/slim
sed -e '/^\/\/go:build/d' -e "s#argo-cd/v3#argo-cd/$major#" "$here/main.go" >cmd/slim/main.go
# Debug tables cost compile time. The standard library keeps them, to share its cached build with Bowline's.
GOWORK=off CGO_ENABLED=0 go build -buildvcs=false -gcflags=all=-dwarf=false -gcflags=std= \
	-ldflags "-s -w -X $module/common.version=${release#v}" -o "$out/bin/argocd" ./cmd/slim
cp -R manifests/crds manifests/install.yaml "$out/manifests"

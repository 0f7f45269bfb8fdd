#!/usr/bin/env bash
# Unpacks the distribution's docker-registry, which conda-forge lacks. It needs no root and starts no service.
# Usage: install-registry.sh DIR    Leaves it in DIR.
set -euo pipefail

if installed=$(command -v docker-registry); then
	exec cp "$installed" "$1/"
fi
if ! command -v apt-get >/dev/null; then
	echo "docker-registry is not on PATH, and there is no apt-get to fetch it. Install the registry of the distribution project under that name." >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/lists/partial"
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
(cd "$work" && "${apt[@]}" download docker-registry && dpkg-deb --extract docker-registry_*.deb root)
install "$work/root/usr/bin/docker-registry" "$1/"

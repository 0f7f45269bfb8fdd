#!/usr/bin/env bash
# Unpacks a program that conda-forge lacks from the distribution's package. It needs no root and starts no service.
# Usage: install-debian.sh DIR/PROGRAM PACKAGE...    The first of the packages that the distribution has is used.
set -euo pipefail
target=$1
program=$(basename "$target")
shift

if installed=$(command -v "$program"); then
	exec cp "$installed" "$target"
fi
if ! command -v apt-get >/dev/null; then
	echo "$program is not on PATH, and there is no apt-get to fetch it. Install it under that name." >&2
	exit 1
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
for package in "$@"; do
	if apt-cache "${apt[@]:1}" show "$package" >/dev/null 2>&1; then
		"${apt[@]}" download "$package"
		break
	fi
done
dpkg-deb --extract ./*.deb root
install "root/usr/bin/$program" "$target"

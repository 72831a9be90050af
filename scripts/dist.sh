#!/bin/sh
# Builds dist/iobound-VERSION-OS-ARCH.tar.gz.
set -eu
GO=${GO:-go}
version=$1
name=iobound-$version-$($GO env GOOS)-$($GO env GOARCH)
out=dist/$name

rm -rf "$out"
trap 'rm -rf "$out"' EXIT
sh scripts/build_release.sh "$version" "$out"
cp -R README.md docs "$out"
tar -C dist -czf "$out.tar.gz" "$name"
echo "$out.tar.gz"

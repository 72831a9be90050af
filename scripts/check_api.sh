#!/bin/sh
# Fails if the working tree's exported Go API is incompatible with the released one.
set -eu
released=ecb3f6926d3dd5b633e638d35a492f3475b50ede
go=${GO:-go}
apidiff=${APIDIFF:-apidiff}
cd "$(dirname "$0")/.."

if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
	echo "the released commit $released is not in this clone: run git fetch --unshallow" >&2
	exit 2
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/released"
git archive "$released" | tar -x -C "$scratch/released"

# The API is the same without cgo. With -trimpath, the build cache serves each new copy of the release.
export CGO_ENABLED=0 GOFLAGS="${GOFLAGS:-} -trimpath"
module=$($go list -m)
(cd "$scratch/released" && "$apidiff" -m -w "$scratch/released.api" "$module")

# apidiff exits with 0 whatever it finds, and names each internal package that it leaves out on standard error.
if ! "$apidiff" -m -incompatible "$scratch/released.api" "$module" >"$scratch/changes" 2>"$scratch/log"; then
	cat "$scratch/log" >&2
	exit 2
fi
if [ -s "$scratch/changes" ]; then
	echo "these changes break programs that use the released API:" >&2
	cat "$scratch/changes" >&2
	exit 1
fi
echo "the API is compatible with the release"

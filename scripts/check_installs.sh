#!/bin/sh
# Gets the program in the ways that people do without pip, and ends each in a real run.
# shellcheck disable=SC2086 # brief is a list of words
set -eu
GO=${GO:-go}
cd "$(dirname "$0")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
brief="--gpu-rate 1 --trials 2 --duration 100ms --batch-size 16 --out $scratch/out"
engine_is() { grep -q "\"engine\": \"$1\"" "$scratch/out/result.json" && rm -r "$scratch/out"; }

GOBIN=$scratch $GO install ./cmd/iobound
"$scratch/iobound" $brief
engine_is turbo
sh scripts/check_guard.sh "$scratch/iobound" "$scratch"

mkdir "$scratch/include"
echo '#error no libjpeg here' >"$scratch/include/jpeglib.h"
CGO_CPPFLAGS="-I$scratch/include" make run ARGS="$brief" >"$scratch/log" 2>&1
grep -q "Install libjpeg-dev" "$scratch/log"
engine_is go

tar -xzf "$(make --silent --no-print-directory dist)" -C "$scratch" --strip-components=1
if ldd "$scratch/iobound" | grep jpeg; then
	echo "the archive's binary needs a shared libjpeg" >&2
	exit 1
fi
grep -q "Independent JPEG Group" "$scratch/licences/libjpeg-turbo.txt"
"$scratch/iobound" $brief
engine_is turbo

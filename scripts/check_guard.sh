#!/bin/sh
# Runs the guard on saved results, as a CI job would, and checks each exit status. Usage: check_guard.sh IOBOUND SCRATCH
set -eu
iobound=$1 scratch=$2 saved=bench/result/testdata/format1

expect() {
	want=$1 text=$2 status=0
	shift 2
	"$iobound" "$@" >"$scratch/guard.log" 2>&1 || status=$?
	if [ "$status" != "$want" ] || ! grep -q "$text" "$scratch/guard.log"; then
		cat "$scratch/guard.log"
		echo "iobound $*: status $status, want $want and \"$text\"" >&2
		exit 1
	fi
}

expect 0 "The guard passes" check ${saved}_baseline.json ${saved}_guard_pass.json
expect 1 "the pipeline is .* slower" check ${saved}_baseline.json ${saved}_guard_fail.json --format junit="$scratch/junit.xml"
grep -q "<failure" "$scratch/junit.xml"
expect 3 "Different: workers" check ${saved}_baseline.json $saved.json
expect 3 "trials" check ${saved}_baseline.json ${saved}_guard_pass.json --tolerance 0.5%
expect 1 "the headroom is" check ${saved}_diagnosis.json --min-headroom 1.2
expect 2 "not a result" check ${saved}_baseline.json go.mod
expect 0 "the pipeline slowed" report ${saved}_baseline.json ${saved}_guard_pass.json ${saved}_guard_fail.json --out "$scratch/trend"

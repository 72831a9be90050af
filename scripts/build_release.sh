#!/bin/sh
# Usage: build_release.sh VERSION FOLDER
# Writes FOLDER/iobound and FOLDER/licences, for the archive and the wheel. libjpeg.a is linked in, so the
# binary needs nothing installed. glibc stays dynamic, because a static program cannot load GPU libraries.
set -eu
GO=${GO:-go}
version=$1
out=$2

fail() {
	echo "iobound cannot be built: $*" >&2
	exit 2
}

# Runs the C compiler as cgo would, on standard input.
compile() {
	# shellcheck disable=SC2046 # the settings are lists of words
	$($GO env CC CGO_CPPFLAGS CGO_CFLAGS) -w -x c - -o "$out/check" $($GO env CGO_LDFLAGS) "$@" && rm "$out/check"
}

check_tools() {
	needed=$(sed -n 's/^go //p' go.mod)
	command -v "$GO" >/dev/null ||
		fail "Go was not found. Install Go $needed or later (https://go.dev/dl), or install a wheel that was built on another machine."
	$GO list -m >/dev/null || fail "it needs Go $needed or later (https://go.dev/dl)."
	echo 'int main(void) { return 0; }' | compile ||
		fail "the C compiler $($GO env CC) is missing or does not work. Install gcc and libc6-dev (Debian, Ubuntu), or set CC."
	echo 'int main(void) { jpeg_crop_scanline(0, 0, 0); }' | compile -include stdio.h -include jpeglib.h -l:libjpeg.a ||
		fail "libjpeg-turbo's headers or libjpeg.a were not found. Install libjpeg-dev (Debian, Ubuntu), or see docs/development.md."
}

find_libjpeg_notice() {
	if [ -n "${LIBJPEG_NOTICE:-}" ]; then
		set -- "$LIBJPEG_NOTICE"
	else
		# An installation outside the system's folders has it beside its lib.
		library=$($($GO env CC) -print-file-name=libjpeg.a)
		for flag in $($GO env CGO_LDFLAGS); do
			if [ -f "${flag#-L}/libjpeg.a" ]; then library=${flag#-L}/libjpeg.a && break; fi
		done
		set -- "$(dirname "$library")/../share/doc/libjpeg-turbo/LICENSE.md" \
			/usr/share/doc/libjpeg*turbo*-dev/copyright /usr/share/licenses/libjpeg-turbo/LICENSE.md
	fi
	for candidate; do
		if [ -f "$candidate" ]; then echo "$candidate" && return; fi
	done
	fail "libjpeg-turbo's licence was not found. Set LIBJPEG_NOTICE to its file."
}

export CGO_ENABLED=1
mkdir -p "$out/licences"
check_tools
notice=$(find_libjpeg_notice)
modules=$($GO list -tags staticjpeg -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/iobound) ||
	fail "its Go modules could not be loaded. Without a network, install a wheel that was built on another machine, or set GOPROXY."

$GO build -tags staticjpeg -trimpath -ldflags "-s -w -X main.version=$version" -o "$out/iobound" ./cmd/iobound

{
	printf 'This software is based in part on the work of the Independent JPEG Group.\n\n'
	cat "$notice"
} >"$out/licences/libjpeg-turbo.txt"
if [ -f "$($GO env GOROOT)/LICENSE" ]; then cat "$($GO env GOROOT)/LICENSE" >"$out/licences/go.txt"; fi
echo "$modules" | sort -u | while read -r module folder; do
	find "$folder" -maxdepth 2 -type f \( -iname 'licen[sc]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name ftl.txt \) \
		-exec cat {} + >"$out/licences/$(echo "$module" | tr / _).txt"
done

package testkit

import (
	"os"
	"path/filepath"
	"testing"
)

// fakePythonStart reads the first command, where it is run as bench/internal/job/pytorch runs it.
// grep drops the line with the package, which the shell would read byte by byte.
const fakePythonStart = `#!/bin/sh
if [ "$1" = -c ]; then
	mkfifo "$0.$$"; exec 3<&0
	grep --line-buffered '^{' <&3 >"$0.$$" 2>&- &
	exec <"$0.$$"
	read -r request || exit 0
fi
printf '%s\n' "$request" >>"$0.requests"; echo 'a library says hello'
say() { printf 'iobound-probe:%s\n' "$1"; }
serve() {
	say "{\"ready\": $1}"
	images_read=0
	while read -r command; do
		printf '%s\n' "$command" >>"$0.commands"
		case $command in
		*'"resume"'*'"decode":true'*) trial=$shared; say {};;
		*'"resume"'*) trial=; say {};;
		*'"trial"'*)
			images_read=$((images_read + $2))
			alone="\"trial\": {\"images\": $2, \"seconds\": 1}"
			say "{${trial:-$alone}, \"images_read\": $images_read}";;
		*) say {};;
		esac
	done
	exit 0
}
`

// FakePython writes a shell script that stands in for the user's Python. It finds its first command in
// $request, which is also added to the file PATH.requests. The DataLoader's holds the word manifest.
//
// The script can call say JSON to send a reply. It can call serve READY IMAGES to obey all further commands
// at once, with trials of that many images in one second; these commands are added to PATH.commands.
// Trials beside decoding give the JSON members in $shared instead, if it is set.
func FakePython(tb testing.TB, script string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "python")
	Check(tb, os.WriteFile(path, []byte(fakePythonStart+script), 0o755))
	return path
}

// Package lines splits a program's output into the lines that a terminal would have shown.
package lines

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
	"strings"

	"github.com/iobound/iobound/internal/textfile"
)

// maxBytes is where a line is cut in two, so that output without line ends takes bounded memory.
const maxBytes = 64 << 10

var escapeCodes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|[ -/]*[0-~])`)

// Each passes every line that is not blank to use, without colours and cursor movements.
// Progress bars redraw with carriage returns and backspaces, so those end a line too.
func Each(r io.Reader, use func(line string)) error {
	scanner := bufio.NewScanner(textfile.NewStreamReader(r))
	scanner.Buffer(nil, 2*maxBytes)
	scanner.Split(split)
	for scanner.Scan() {
		line := scanner.Text()
		if strings.Contains(line, "\x1b") {
			line = escapeCodes.ReplaceAllString(line, "")
		}
		if line = strings.TrimRight(line, " \t"); line != "" {
			use(line)
		}
	}
	return scanner.Err()
}

func split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\n\r\b"); end >= 0 {
		return end + 1, data[:end], nil
	}
	if len(data) >= maxBytes || atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

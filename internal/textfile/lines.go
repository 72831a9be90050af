package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// MaxLineBytes is far above a row of boxes or a run-length mask.
const MaxLineBytes = 16 << 20

// Lines gives the lines of a text, which may end in LF, CRLF or CR.
type Lines struct {
	*bufio.Scanner
	// Number is the latest line's, from 1.
	Number int
}

// NewLines reads r as NewReader does.
func NewLines(r io.Reader) *Lines {
	l := &Lines{Scanner: bufio.NewScanner(NewReader(r))}
	l.Buffer(make([]byte, 64<<10), MaxLineBytes)
	l.Split(splitLines)
	return l
}

// Scan moves to the next line.
func (l *Lines) Scan() bool {
	l.Number++
	return l.Scanner.Scan()
}

// Err names the line at which reading stopped.
func (l *Lines) Err() error {
	switch err := l.Scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than 16 MiB, so this is not a list with one image per line", l.Number)
	case err != nil:
		return fmt.Errorf("line %d: %w", l.Number, err)
	}
	return nil
}

func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	for i, c := range data {
		switch {
		case c > '\r':
		case c == '\n':
			return i + 1, data[:i], nil
		case c == '\r' && bytes.HasPrefix(data[i+1:], []byte{'\n'}):
			return i + 2, data[:i], nil
		case c == '\r' && (i+1 < len(data) || atEOF):
			return i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

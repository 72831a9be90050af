// Package textfile reads text as editors, spreadsheets and other systems save it.
// It is the one place where bytes become text.
package textfile

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewStreamReader drops a byte order mark, and turns the UTF-16 that follows one into UTF-8.
// Other bytes pass unchanged. Text is passed on as it arrives, so r may be a pipe.
func NewStreamReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// NewReader is NewStreamReader for a file. Each read fills its buffer, which keeps
// a parser from searching a long line or value again after every few kilobytes.
func NewReader(r io.Reader) io.Reader {
	return fullReader{NewStreamReader(r)}
}

// fullReader does not use io.ReadFull, whose io.ErrUnexpectedEOF could not be told from that of a cut file.
type fullReader struct{ from io.Reader }

func (r fullReader) Read(p []byte) (int, error) {
	filled := 0
	for filled < len(p) {
		n, err := r.from.Read(p[filled:])
		filled += n
		if err != nil {
			return filled, err
		}
	}
	return filled, nil
}

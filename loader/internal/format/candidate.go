package format

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/dcn"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/loader/internal/store"
)

// headBytes is how much of a file is read to tell its format.
const headBytes = dcn.HeadBytes

// Match is how well a file fits a format. The best match in the table wins, and the first among equals.
type Match int

// The matches, from worst to best.
const (
	NoMatch Match = iota
	// Possible rests on the file's name, or on its being text.
	Possible
	// Likely rests on a short signature, or on one that is found past the start.
	Likely
	// Certain rests on a header at the start. It ends the search.
	Certain
)

// If returns the match if the condition holds, and otherwise NoMatch.
func (m Match) If(condition bool) Match {
	if condition {
		return m
	}
	return NoMatch
}

// Candidate is an open file of unknown format.
type Candidate struct {
	Store store.Store
	Path  string
	// Ending is the name's last extension, in lower case and with its dot.
	Ending string
	// Head is the file's first few kilobytes.
	Head []byte
	File io.ReaderAt
	Size int64

	// Text returns the head as UTF-8, without space around it, and reports whether the file may be a text index.
	Text func() ([]byte, bool)
}

func (r *Request) newCandidate(ctx context.Context, path string, file store.File) (*Candidate, error) {
	reader := store.NewReader(ctx, file, store.ReadOptions{})
	head := make([]byte, headBytes)
	n, err := reader.ReadAt(head, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	c := &Candidate{
		Store:  r.Store,
		Path:   path,
		Ending: strings.ToLower(filepath.Ext(path)),
		Head:   head[:n],
		File:   reader,
		Size:   file.Size(),
	}
	c.Text = sync.OnceValues(func() ([]byte, bool) { return c.decodeText(r.Formats) })
	return c, nil
}

func (c *Candidate) decodeText(formats Table) ([]byte, bool) {
	if len(c.Head) == 0 || codec.HasEnding(c.Path) || formats.ownsEnding(c.Ending) {
		return nil, false
	}
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(c.Head))) // the head may end within a character
	text = bytes.TrimSpace(text)
	isPointer := bytes.HasPrefix(text, []byte(codec.LFSPointer))
	isMarkup := bytes.HasPrefix(text, []byte("<"))
	isBinary := bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' })
	return text, !isPointer && !isMarkup && !isBinary
}

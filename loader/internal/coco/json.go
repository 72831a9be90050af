package coco

import (
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// maxTokenBytes is far above a run-length mask, and keeps a string without end from filling the memory.
const maxTokenBytes = 16 << 20

// parser takes a token at a time, since annotations make up most of a file of gigabytes.
type parser struct {
	*jsontext.Decoder
	from   io.Reader
	unread int
	budget *limit.Budget
	err    error
}

func newParser(from io.Reader, budget *limit.Budget) *parser {
	p := &parser{from: textfile.NewReader(from), budget: budget}
	p.Decoder = jsontext.NewDecoder(p, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return p
}

func (p *parser) Read(into []byte) (int, error) {
	if p.unread > maxTokenBytes {
		return 0, errors.New("one value is longer than 16 MiB")
	}
	n, err := p.from.Read(into)
	p.unread += n
	return n, err
}

// next gives the zero token once anything has failed.
func (p *parser) next() (token jsontext.Token) {
	if p.err != nil {
		return token
	}
	token, p.err = p.ReadToken()
	if p.unread = 0; errors.Is(p.err, io.EOF) || errors.Is(p.err, io.ErrUnexpectedEOF) {
		p.err = errors.New("the JSON ends early; the file is truncated, so copy it again")
	} else if p.err != nil {
		p.err = fmt.Errorf("%w; repair the JSON, or write it again", p.err)
	} else {
		p.err = p.budget.Nested(p.StackDepth())
	}
	return token
}

func (p *parser) skip() {
	depth := p.StackDepth()
	for p.next(); p.err == nil && p.StackDepth() > depth; {
		p.next()
	}
}

// enter steps into the next value if it is of a kind, and otherwise over it.
func (p *parser) enter(kind jsontext.Kind) bool {
	if p.err == nil && p.PeekKind() == kind {
		p.next()
		return true
	}
	p.skip()
	return false
}

// more reports whether an object or array goes on, and otherwise steps out of it.
func (p *parser) more() bool {
	if p.err != nil {
		return false
	}
	if kind := p.PeekKind(); kind == '}' || kind == ']' {
		p.next()
		return false
	}
	return true
}

// text is the next value if that is a string or a number.
func (p *parser) text() string {
	if kind := p.PeekKind(); kind != '"' && kind != '0' {
		p.skip()
	} else if token := p.next(); p.err == nil {
		return token.String()
	}
	return ""
}

func (p *parser) failure() error {
	if p.err == nil {
		return nil
	}
	return fmt.Errorf("at byte %d: %w", p.InputOffset(), p.err)
}

// Images reads up to the end of the array "images", and gives their names. One that has only an
// id is named as in COCO 2014, after the folder of its set.
func Images(from io.Reader, folder string, budget *limit.Budget) (names nametable.Table, err error) {
	p := newParser(from, budget)
	for isObject := p.enter('{'); isObject && p.more(); {
		if p.text() != "images" {
			p.skip()
			continue
		}
		for isArray := p.enter('['); isArray && p.more(); {
			if name := p.image(folder); p.err == nil && name == "" {
				p.err = fmt.Errorf("image %d has no file_name; add it", names.Len()+1)
			} else if p.err == nil {
				p.err = names.AddWithin(name, budget)
			}
		}
		break
	}
	if p.err == nil && names.Len() == 0 {
		return names, errors.New(`JSON without an array "images" that lists any; give COCO's instances file, or a list of paths`)
	}
	return names, p.failure()
}

func (p *parser) image(folder string) (name string) {
	var url, id string
	for isObject := p.enter('{'); isObject && p.more(); {
		switch p.text() {
		case "file_name", "filename":
			name = p.text()
		case "coco_url":
			url = p.text()
		case "id":
			id = p.text()
		default:
			p.skip()
		}
	}
	switch {
	case name != "":
		return name
	case url != "": // LVIS has nothing else, and mixes two folders
		return path.Join(path.Base(path.Dir(url)), path.Base(url))
	case id != "":
		return "COCO_" + folder + "_" + strings.Repeat("0", max(0, 12-len(id))) + id + ".jpg"
	}
	return ""
}

// Count reads the whole file for the number of its annotations and categories.
func Count(from io.Reader, limits limit.Limits) (annotations, categories int, err error) {
	p := newParser(from, &limit.Budget{Limits: limits})
	lengths := map[string]*int{"annotations": &annotations, "categories": &categories}
	for isObject := p.enter('{'); isObject && p.more(); {
		length := lengths[p.text()]
		if length == nil {
			p.skip()
			continue
		}
		for isArray := p.enter('['); isArray && p.more(); *length++ {
			p.skip()
		}
	}
	return annotations, categories, p.failure()
}

package imagelist

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/textfile"
)

// A row is split many times, and each of its cells takes memory. These are far above a row of 21,000 classes.
const (
	maxRowBytes = 2 << 20
	maxRowCells = 100_000
)

type line struct {
	number int
	text   string
}

// checkSize refuses a line before it is split. Its separator may not be known yet, so each kind counts.
func (l line) checkSize() error {
	const fix = "give a list with one image per line, and only its path and labels"
	if len(l.text) <= maxRowCells {
		return nil
	}
	for _, separator := range []string{",", "\t", ";", "|", " "} {
		if cells := strings.Count(l.text, separator) + 1; cells > maxRowCells {
			return fmt.Errorf("line %d has %s columns, above the limit of %s; %s", l.number, human.Number(cells), human.Number(maxRowCells), fix)
		}
	}
	if len(l.text) > maxRowBytes {
		return fmt.Errorf("line %d is longer than 2 MiB; %s", l.number, fix)
	}
	return nil
}

// lineReader gives a list's lines.
type lineReader struct {
	lines *textfile.Lines
	// ahead are lines that were read for the layout, and come first.
	ahead []line
	// err is why the lines ended early.
	err error
}

func (r *lineReader) next() (line, bool) {
	if len(r.ahead) > 0 {
		next := r.ahead[0]
		r.ahead = r.ahead[1:]
		return next, true
	}
	if r.err != nil || !r.lines.Scan() {
		r.err = cmp.Or(r.err, r.lines.Err())
		return line{}, false
	}
	// Files that were joined keep their byte order marks, and DOS ends a file with Ctrl-Z.
	next := line{r.lines.Number, strings.Trim(r.lines.Text(), "\ufeff\x1a")}
	r.err = next.checkSize()
	return next, r.err == nil
}

// nextFilled passes over comments, and rows that hold nothing but separators.
func (r *lineReader) nextFilled() (line, bool) {
	for {
		if next, ok := r.next(); !ok || next.isFilled() {
			return next, ok
		}
	}
}

func (l line) isFilled() bool {
	return !strings.HasPrefix(l.text, "# ") && strings.TrimLeft(l.text, blanks+`,;|"`) != ""
}

// sample returns the first filled lines and the last comment before them. All that it reads will be read again.
func (r *lineReader) sample() (filled []line, comment string, err error) {
	var all []line
	inQuote := false
	for bytes := 0; len(filled) < sampleLines && bytes < sampleBytes; {
		next, ok := r.next()
		if !ok {
			break
		}
		if strings.Contains(next.text, "\x00") && next.isFilled() {
			return nil, "", fmt.Errorf("line %d holds NUL bytes; if it is text, save it as UTF-8", next.number)
		}
		if text, isComment := strings.CutPrefix(next.text, "# "); isComment && filled == nil {
			comment = text
		}
		switch {
		case inQuote:
			filled[len(filled)-1].text += "\n" + next.text
		case next.isFilled():
			filled = append(filled, next)
		case filled == nil:
			continue
		}
		all = append(all, next)
		bytes += len(next.text) + 1
		// Hugging Face's captions may have more lines than there are rows, and would hide the layout.
		if strings.Contains(filled[0].text, "file_name") && (inQuote || next.isFilled()) && strings.Count(next.text, `"`)%2 == 1 {
			inQuote = !inQuote
		}
		inQuote = inQuote && next.number-filled[len(filled)-1].number < maxCellLines
	}
	r.ahead = all
	return filled, comment, r.err
}

// skipThrough drops the sampled lines up to and with the one of a number.
func (r *lineReader) skipThrough(number int) {
	for len(r.ahead) > 0 && r.ahead[0].number <= number {
		r.ahead = r.ahead[1:]
	}
}

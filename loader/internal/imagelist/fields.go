package imagelist

import (
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/codec"
)

// blanks include the no-break space that comes with text from a web page.
const blanks = " \t\u00a0"

// field is a cell of a row. One that was split at spaces knows where it lies in its line.
type field struct {
	text       string
	quoted     bool
	start, end int
}

// unquote reads the quoted text that line starts with, in which two quotes stand for one. The
// rest must start with one of the ends, or else the quote was a part of the text.
func unquote(line, padding, ends string) (text, rest string, ok bool) {
	if line == "" || line[0] != '"' && line[0] != '\'' {
		return "", "", false
	}
	quote := line[:1]
	for at := 1; at < len(line); at++ {
		if line[at] != line[0] {
			continue
		} else if strings.HasPrefix(line[at+1:], quote) {
			at++
			continue
		}
		rest = strings.TrimLeft(line[at+1:], padding)
		return strings.ReplaceAll(line[1:at], quote+quote, quote), rest, rest == "" || strings.IndexByte(ends, rest[0]) >= 0
	}
	return "", "", false
}

// splitAt splits a line at a separator. open is set if its last cell goes on in the next line.
// encoding/csv would refuse a padded or stray quote or, if lazy, silently take the rest of the file for one cell.
func splitAt(fields []field, line, separator string) (_ []field, open bool) {
	fields = slices.Grow(fields[:0], strings.Count(line, separator)+1)
	quotesLeft := strings.Count(line, `"`)
	for more := true; more; {
		before := line
		line = strings.TrimLeft(line, " ")
		text, rest, quoted := unquote(line, " ", separator)
		if quoted {
			line, more = strings.CutPrefix(rest, separator)
		} else {
			open = open || separator != "\t" && strings.HasPrefix(line, `"`) && quotesLeft%2 == 1
			text, line, more = strings.Cut(line, separator)
		}
		quotesLeft -= strings.Count(before[:len(before)-len(line)], `"`)
		fields = append(fields, field{text: strings.Trim(text, blanks), quoted: quoted})
	}
	// Spreadsheets pad short rows.
	for len(fields) > 1 && fields[len(fields)-1].text == "" {
		fields = fields[:len(fields)-1]
	}
	return fields, open
}

func splitAtSpaces(fields []field, line string) []field {
	fields = fields[:0]
	for rest := line; ; {
		if rest = strings.TrimLeft(rest, " \t"); rest == "" {
			return fields
		}
		f := field{start: len(line) - len(rest)}
		text, after, quoted := unquote(rest, "", " \t")
		if !quoted {
			end := strings.IndexAny(rest, " \t")
			if end < 0 {
				end = len(rest)
			}
			text, after = rest[:end], rest[end:]
		}
		f.text, f.quoted, f.end, rest = text, quoted, len(line)-len(after), after
		fields = append(fields, f)
	}
}

// joinName makes one field of the words of a name that starts at first. It ends with an image's
// ending or, without one, before the numbers that end the line.
func joinName(fields []field, line string, first int, severalNames bool) []field {
	if fields[first].quoted {
		return fields
	}
	last := -1
	for i := first; i < len(fields) && (last < 0 || !severalNames); i++ {
		if codec.HasEnding(fields[i].text) {
			last = i
		}
	}
	if last < 0 {
		for last = len(fields) - 1; last > first && isNumber(fields[last].text); {
			last--
		}
	}
	fields[first].text = line[fields[first].start:fields[last].end]
	return append(fields[:first+1], fields[last+1:]...)
}

// number also takes a decimal comma, and the minus sign of a word processor.
func number(text string) (float64, bool) {
	if rest, ok := strings.CutPrefix(text, "\u2212"); ok {
		text = "-" + rest
	}
	// This keeps out "infant" and "nan", and spares most names the cost of an error.
	if text == "" || strings.IndexByte("0123456789+-.", text[0]) < 0 || strings.ContainsAny(text, "_xX/nN") {
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.Replace(text, ",", ".", 1), 64)
	return value, err == nil
}

func isNumber(text string) bool {
	_, ok := number(text)
	return ok
}

// appendNumbers appends those of a cell, or reports that it holds something else.
func appendNumbers(values []float64, cell string) ([]float64, bool) {
	before := len(values)
	for word := range strings.FieldsSeq(cell) {
		value, ok := number(word)
		if !ok {
			return values[:before], false
		}
		values = append(values, value)
	}
	return values, len(values) > before
}

func leadingNumbers(fields []field) (count int) {
	for count < len(fields) && !fields[count].quoted && isNumber(fields[count].text) {
		count++
	}
	return count
}

func hasSlash(name string) bool { return strings.ContainsAny(name, `/\`) }

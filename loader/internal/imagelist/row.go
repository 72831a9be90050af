package imagelist

import (
	"strings"

	"github.com/iobound/iobound/internal/codec"
)

// row is a line's fields, and which of them is the name.
type row struct {
	fields []field
	nameAt int
	// padded is set if the line ends in empty cells, which are not among the fields.
	padded bool
}

func (r row) cell(column int) string {
	if column < 0 || column >= len(r.fields) {
		return ""
	}
	return r.fields[column].text
}

func (r row) name() string { return r.cell(r.nameAt) }

func (l *layout) split(fields []field, line string) (_ row, open bool) {
	if l.separator != "" {
		// A file that was added to by hand may have spaces in place of some tabs.
		if fields, open = splitAt(fields, line, l.separator); len(fields) > 1 || open || l.separator != "\t" || l.nameColumn != 0 {
			r := row{fields: fields, nameAt: l.nameColumn, padded: strings.HasSuffix(strings.TrimRight(line, ` "`), l.separator)}
			if l.nameColumn == lastColumn {
				r.nameAt = len(fields) - 1
			}
			return r, open
		}
	}
	// A spreadsheet takes such a line for one cell.
	line = strings.Trim(line, blanks+",;")
	if text, _, whole := unquote(line, "", ""); whole && !codec.HasEnding(text) {
		line = text
	}
	if fields = splitAtSpaces(fields, line); len(fields) == 0 {
		return row{fields: fields}, false
	}
	first := min(leadingNumbers(fields), l.lead, len(fields)-1)
	r := row{fields: joinName(fields, line, first, l.severalNames), nameAt: first}
	if l.separator == "" && l.nameColumn > 0 {
		r.nameAt = l.nameColumn
	}
	return r, false
}

// holdsImage tells the rows below the header from a repeated header, a total, or WIDER's lines of boxes.
func (l *layout) holdsImage(r row, labelled bool) bool {
	name := r.name()
	switch {
	case codec.HasEnding(name):
		return true
	case name == "" || r.nameAt < len(l.header) && name == l.header[r.nameAt]:
		return false
	case l.endings:
		return hasSlash(name) || labelled && !isNumber(name) && !strings.EqualFold(name, "total")
	}
	return true
}

package imagelist

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
)

const (
	none = -1
	// lastColumn is where MXNet's lists have the name, after any number of labels.
	lastColumn = math.MaxInt
	maxTitles  = 10
	maxColumns = 256
)

// layout is how a list's lines are read. It is worked out from the first of them.
type layout struct {
	// separator is empty for runs of spaces, where up to lead numbers come before the name.
	separator    string
	lead         int
	severalNames bool

	header                             []string
	nameColumn, splitColumn, boxColumn int
	otherColumns                       []otherColumn
	rule                               labelRule
	// endings is set if the names end as images do, and sure if anything else shows that they are images' too.
	endings, sure bool
	warning       string
}

func (l *layout) rows(lines []string) (rows []row) {
	for _, line := range lines {
		r, _ := l.split(nil, line)
		rows = append(rows, r)
	}
	return rows
}

func words(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(blanks+`,;|"'`, r) })
}

func mentionsImage(line string) bool { return slices.ContainsFunc(words(line), codec.HasEnding) }

func onlyNumbers(line string) bool {
	return !slices.ContainsFunc(words(line), func(word string) bool { return !isNumber(word) })
}

func count[T any](all []T, test func(T) bool) (n int) {
	for _, one := range all {
		if test(one) {
			n++
		}
	}
	return n
}

func most[T any](all []T, test func(T) bool) bool { return 2*count(all, test) > len(all) }

// newLayout takes the first lines that are not blank, and returns how many of them are a title or header.
// comment is the last one before them.
func newLayout(lines []string, comment, column string) (l *layout, skip int, err error) {
	l = &layout{splitColumn: none, boxColumn: none}
	mentions := count(lines, mentionsImage)
	l.endings = mentions > 0 && 3*mentions+maxTitles >= len(lines)-count(lines, onlyNumbers)
	typical := lines[min(len(lines)/2, maxTitles):]
	if l.endings {
		typical = slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !mentionsImage(line) })
	}
	l.findSeparator(typical)
	if skip = l.findHeader(lines, column); skip == len(lines) {
		return l, skip, nil
	} else if !l.endings && skip > len(lines)-len(typical) {
		typical = lines[skip:]
	}
	if err := l.findName(typical, column); err != nil {
		return nil, 0, err
	}
	rows := l.rows(typical)
	l.findLabel(rows)
	l.sure = l.endings || l.header != nil || most(rows, func(r row) bool { return hasSlash(r.name()) && !strings.ContainsAny(r.name(), " <:=") })
	if l.header == nil {
		skip = l.countTitles(l.rows(lines), rows)
		if skip > 0 {
			comment = lines[skip-1]
		}
		l.takeHeadings(comment, rows)
		l.boxColumn = guessBoxColumn(rows)
	}
	if column == "" {
		l.findOthers(rows)
	}
	return l, skip, nil
}

// cutsQuote reports whether a field opens a quote that is closed only in a later one.
func cutsQuote(fields []field, line string) bool {
	return slices.ContainsFunc([]string{`"`, "'"}, func(quote string) bool {
		return strings.Count(line, quote)%2 == 0 && slices.ContainsFunc(fields, func(f field) bool { return !f.quoted && strings.HasPrefix(f.text, quote) })
	})
}

func (l *layout) findSeparator(typical []string) {
	for _, separator := range []string{"\t", ";", "|", ","} {
		if most(typical, func(line string) bool {
			fields, _ := splitAt(nil, line, separator)
			// Such a separator lies within a quoted name.
			if separator != "\t" && cutsQuote(fields, line) {
				return false
			} else if l.endings {
				return len(fields) > 1 && slices.ContainsFunc(fields, func(f field) bool { return codec.HasEnding(f.text) })
			}
			// In "12/positive/3 1 0,05" the comma is a decimal one.
			first := splitAtSpaces(nil, fields[0].text)
			return len(fields) > 1 && (len(first) < 3 || leadingNumbers(first[len(first)-2:]) < 2)
		}) {
			l.separator = separator
			return
		}
	}
	l.severalNames = most(typical, func(line string) bool { return count(words(line), codec.HasEnding) > 1 })
	leads := make([]int, len(typical))
	for i, line := range typical {
		fields := splitAtSpaces(nil, line)
		// "2019 trip/a.jpg 3" starts with a number too, so only a name at the end can follow numbers.
		if leads[i] = leadingNumbers(fields); leads[i] == len(fields) || isNumber(fields[len(fields)-1].text) {
			leads[i] = 0
		}
	}
	// Detection labels vary in number.
	if l.lead = slices.Min(leads); l.lead > 2 && slices.Max(leads) > l.lead+1 {
		l.lead = lastColumn
	}
}

func (l *layout) headerCells(line string) (cells []string) {
	fields := splitAtSpaces(nil, strings.TrimLeft(line, "# "))
	if l.separator != "" {
		fields, _ = splitAt(nil, line, l.separator)
	}
	for _, f := range fields {
		cells = append(cells, f.text)
	}
	return cells
}

// findHeader looks for a row that names a column of images, and returns how many lines end with it.
func (l *layout) findHeader(lines []string, column string) int {
	for i, line := range lines[:min(len(lines), maxTitles)] {
		if mentionsImage(line) {
			break
		}
		cells := l.headerCells(line)
		names := func(cell string) bool {
			return cell != "" && (slices.Contains(nameHeadings, heading(cell)) || strings.HasSuffix(cell, "_file_name") || cell == column && !isNumber(cell))
		}
		// A title may well have the word "image" in it, so words count only in the first place.
		asWords := l.separator == "" && len(cells) > 0 && names(cells[0]) && !slices.ContainsFunc(cells, isNumber)
		if asWords || l.separator != "" && len(cells) > 1 && slices.ContainsFunc(cells, names) {
			l.header = cells
			return i + 1
		}
	}
	return 0
}

func (l *layout) findName(typical []string, typed string) error {
	if typed != "" {
		return l.takeColumn(typed, typical)
	}
	if l.separator == "" {
		if l.severalNames {
			l.warning = "Its lines name several images, and the first of each is read. For another, add --column 2."
		}
		return nil
	}
	rows, width := l.rows(typical), 0
	for _, r := range rows {
		width = max(width, len(r.fields))
	}
	isPath := func(cell string) bool {
		return !strings.Contains(cell, "://") && (codec.HasEnding(cell) || !l.endings && hasSlash(cell) && !strings.Contains(cell, " "))
	}
	var paths []int
	for column := range min(width, maxColumns) {
		if most(rows, func(r row) bool { return isPath(r.cell(column)) }) {
			paths = append(paths, column)
		}
	}
	endsInName := func(r row) bool {
		last := len(r.fields) - 1
		return last > 0 && leadingNumbers(r.fields) == last && (isPath(r.cell(last)) || last > 1)
	}
	named := headed(headingsOf(l.header), nameHeadings, func(column int) bool { return paths == nil || slices.Contains(paths, column) })
	switch {
	case named != none:
		l.nameColumn = named
	case len(paths) < 2 && most(rows, endsInName):
		l.nameColumn = lastColumn
	case paths != nil:
		if l.nameColumn = paths[0]; len(paths) > 1 {
			l.warning = fmt.Sprintf("Columns %d and %d both name images, and the first is read. For the other, add --column %[2]d.", paths[0]+1, paths[1]+1)
		}
	case l.endings:
		return fmt.Errorf("no column holds the paths of image files, as in %+q; download any images that it links to, or name the column with --column", human.Clip(typical[0], 80))
	}
	return nil
}

func (l *layout) takeColumn(typed string, typical []string) error {
	l.nameColumn = cmp.Or(slices.Index(l.header, typed)+1, headed(headingsOf(l.header), []string{heading(typed)}, func(int) bool { return true })+1) - 1
	if n, err := strconv.Atoi(typed); err == nil && n > 0 && n < lastColumn && l.nameColumn == none {
		l.nameColumn = n - 1
	}
	if l.nameColumn != none && most(l.rows(typical), func(r row) bool { return r.name() != "" }) {
		return nil
	}
	return fmt.Errorf("it has no column %+q; give --column a heading, or a number from 1. Its rows are like %+q", typed, human.Clip(typical[0], 80))
}

func (l *layout) findLabel(rows []row) {
	header, first := l.header, rows[0]
	if header == nil || l.separator == "" && len(header) != len(first.fields) {
		l.rule = ruleByPlace(rows)
		return
	}
	// R writes no heading above the rows' numbers.
	if len(first.fields) == len(header)+1 && first.nameAt > 0 && first.nameAt <= len(header) && slices.Contains(nameHeadings, heading(header[first.nameAt-1])) {
		header = slices.Concat([]string{""}, header)
	}
	l.splitColumn = headed(headingsOf(header), splitHeadings, func(column int) bool { return column != first.nameAt })
	l.boxColumn = findBoxColumn(header)
	l.rule = ruleByHeader(header, rows)
}

// takeHeadings goes by the title or comment just above the rows, if that heads labels or sizes, though no column of images.
func (l *layout) takeHeadings(line string, rows []row) {
	cells := l.headerCells(line)
	if len(cells) != len(rows[0].fields) || slices.ContainsFunc(cells, isNumber) {
		return
	}
	headings := headingsOf(cells)
	isGeometry := geometryTest(headings)
	if slices.ContainsFunc(headings, func(h string) bool { return isGeometry(h) || slices.Contains(labelHeadings, h) }) {
		l.rule = ruleByHeader(cells, rows)
	}
}

// labelled also holds for a row that says NA or the like in place of its label.
func (l *layout) labelled(r row) bool {
	values, note := l.rule.appendNumbers(nil, r, l.rule.appendColumns(nil, r), l.separator)
	return len(values) > 0 || note.blank != "" && !l.rule.named
}

// countTitles counts the rows at the top whose names are unlike those of typical ones.
func (l *layout) countTitles(all, typical []row) (titles int) {
	labelled, slashes := most(typical, l.labelled), most(typical, func(r row) bool { return hasSlash(r.name()) })
	spaces := slices.ContainsFunc(typical, func(r row) bool { return strings.Contains(r.name(), " ") })
	for _, r := range all[:min(len(all)-1, maxTitles)] {
		name := r.name()
		slash, space, alike := hasSlash(name), strings.Contains(name, " "), l.labelled(r) == labelled
		if codec.HasEnding(name) || alike && slash && !space || alike && !l.endings && (slash && labelled || !slashes && (spaces || !space)) {
			break
		}
		titles++
	}
	return titles
}

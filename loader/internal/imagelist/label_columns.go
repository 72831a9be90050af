package imagelist

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
)

const maxClassBytes = 40

// columnStats counts what the sampled rows hold in one column, apart from blanks such as NA.
type columnStats struct {
	numbers, words int
	// flags are the numbers that are -1, 0 or 1, and classes the words that could name a class.
	flags, classes int
}

func (c columnStats) isNumbers() bool { return c.numbers > 0 && c.numbers >= c.words }
func (c columnStats) isWords() bool   { return c.words > c.numbers }
func (c columnStats) isClasses() bool { return c.isWords() && 2*c.classes > c.words }

// survey describes each column of some rows, and leaves out their images' names.
func survey(rows []row) (columns []columnStats) {
	for _, r := range rows {
		columns = append(columns, make([]columnStats, max(0, len(r.fields)-len(columns)))...)
		for i, f := range r.fields {
			switch c := &columns[i]; {
			case i == r.nameAt || isBlank(f.text):
			case onlyNumbers(strings.Trim(f.text, "[]()")):
				c.numbers++
				if value, ok := number(f.text); ok && (value == 0 || value == 1 || value == -1) {
					c.flags++
				}
			default:
				c.words++
				// A longer text is a caption.
				if len(f.text) <= maxClassBytes && !codec.HasEnding(f.text) && !strings.Contains(f.text, "://") {
					c.classes++
				}
			}
		}
	}
	return columns
}

// ruleByPlace is for rows without a header. It takes the numbers after the name, or else those before it.
func ruleByPlace(rows []row) labelRule {
	columns, nameAt := survey(rows), rows[0].nameAt
	// Beside the name, a lone short word is a class.
	if most(rows, func(r row) bool { return len(r.fields) == 2 }) && nameAt < 2 && columns[1-nameAt].isClasses() {
		return labelRule{columns: []int{1 - nameAt}, named: true}
	}
	rule := labelRule{byPlace: true, stats: columns, hasID: numbersRows(rows)}
	numbersFollow := slices.ContainsFunc(rows, func(r row) bool {
		return r.nameAt < len(r.fields) && slices.ContainsFunc(columns[r.nameAt+1:len(r.fields)], columnStats.isNumbers)
	})
	rule.beforeName = nameAt > 0 && !numbersFollow
	return rule
}

// numbersRows reports whether the first column is an id. A lone number before the name is a label, unless no two rows share it.
func numbersRows(rows []row) bool {
	ids := map[string]bool{}
	for _, r := range rows {
		ids[r.cell(0)] = true
	}
	return rows[0].nameAt > 1 || len(ids) == len(rows) && (len(rows) > 2 || len(rows[0].fields) > 2)
}

// countsUp reports whether the first column rises by one from row to row.
func countsUp(rows []row) bool {
	first, err := strconv.Atoi(rows[0].cell(0))
	for i, r := range rows {
		if r.cell(0) != strconv.Itoa(first+i) {
			return false
		}
	}
	return err == nil && len(rows) > 2
}

// ruleByHeader takes the column that is headed as labels are, or else those that are not headed as something else.
func ruleByHeader(header []string, rows []row) labelRule {
	headings, columns := headingsOf(header), survey(rows)
	columns = append(columns, make([]columnStats, max(0, len(header)-len(columns)))...)
	isGeometry := geometryTest(headings)
	column := headed(headings, labelHeadings, func(i int) bool { return i != rows[0].nameAt && !isGeometry(headings[i]) })
	if column != none {
		return labelRule{columns: []int{column}, named: columns[column].isWords(), endsRow: column == len(header)-1}
	}
	// In a table of nothing but flags, "top" or "w" is a class.
	onlyFlags := !slices.ContainsFunc(columns[1:], func(c columnStats) bool { return c.isNumbers() && c.flags < c.numbers })
	var numbers, classes []int
	for i, c := range columns {
		switch {
		case i == 0 && countsUp(rows):
		case i < len(header) && (aboutHeading.MatchString(headings[i]) || isGeometry(headings[i]) && (!onlyFlags || !c.isNumbers())):
		case c.isNumbers():
			numbers = append(numbers, i)
		case c.isClasses():
			classes = append(classes, i)
		}
	}
	return guessRule(header, numbers, classes)
}

// guessRule chooses among the columns of numbers and of classes' names that may be labels.
func guessRule(header []string, numbers, classes []int) labelRule {
	all := slices.Concat(numbers, classes)
	isID := func(i int) bool { return i < len(header) && strings.HasSuffix(heading(header[i]), "id") }
	rule := labelRule{columns: all, named: len(classes) > 0}
	switch {
	case len(all) > 1 && (len(classes) > 0 || slices.ContainsFunc(all, isID)):
		return labelRule{doubt: fmt.Sprintf(`no column is headed "label", and it could be any of %s; give the right one that heading`, quoteColumns(header, all))}
	case len(all) > 0 && len(all) < len(header)-1:
		rule.warning = fmt.Sprintf(`No column is headed "label", so the labels are read from %s.`, quoteColumns(header, all))
	}
	return rule
}

func quoteColumns(header []string, columns []int) string {
	const most = 6
	var names []string
	for _, i := range columns[:min(len(columns), most)] {
		name := fmt.Sprint("column ", i+1)
		if i < len(header) {
			name = fmt.Sprintf("%+q", human.Clip(header[i], maxClassBytes))
		}
		names = append(names, name)
	}
	if len(columns) > most {
		names = append(names, "and "+human.Number(len(columns)-most)+" more")
	}
	return strings.Join(names, ", ")
}

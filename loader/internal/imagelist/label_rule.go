package imagelist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

// blankCells are what pandas, R, databases and spreadsheets write for a missing value.
var blankCells = []string{"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`, "None", "?", "-"}

func isBlank(cell string) bool { return slices.Contains(blankCells, cell) }

// labelRule says which cells of a row are its label. Its zero value takes none.
type labelRule struct {
	columns []int
	// named is set if the one column holds the names of classes, and endsRow if the header ends with it.
	named, endsRow bool

	// byPlace takes, in place of columns, all cells on one side of the name, except those in columns of words.
	byPlace, beforeName bool
	// hasID is set if the first column only numbers the rows.
	hasID bool
	stats []columnStats

	// doubt says why the labels cannot be told from the other columns.
	doubt, warning string
}

// labelNote is what is unusual about one row's label.
type labelNote struct {
	// blank is the cell, such as NA, that stands for a label that is absent.
	blank string
	// fault says why the label cannot be read, or trusted.
	fault string
}

// appendColumns appends the columns that hold a row's label.
func (l *labelRule) appendColumns(columns []int, r row) []int {
	if !l.byPlace {
		return append(columns, l.columns...)
	}
	first, end := r.nameAt+1, len(r.fields)
	if l.beforeName {
		first, end = 0, min(r.nameAt, len(r.fields))
	}
	for i := first; i < end; i++ {
		if (i > 0 || !l.hasID) && (i >= len(l.stats) || !l.stats[i].isWords()) && !l.isUnused(i, r) {
			columns = append(columns, i)
		}
	}
	return columns
}

// isUnused reports whether a column is blank in a row, and in all the sampled ones.
func (l *labelRule) isUnused(column int, r row) bool {
	return column < len(l.stats) && l.stats[column] == columnStats{} && isBlank(r.cell(column))
}

// appendNumbers appends the numbers in a row's label columns: all of them, or none.
func (l *labelRule) appendNumbers(values []float64, r row, columns []int, separator string) ([]float64, labelNote) {
	if !slices.ContainsFunc(columns, func(i int) bool { return !isBlank(r.cell(i)) }) {
		if len(columns) == 0 {
			return values, labelNote{}
		}
		return values, labelNote{blank: r.cell(columns[0])}
	}
	before := len(values)
	var note labelNote
	for _, i := range columns {
		cell := r.cell(i)
		var ok bool
		values, ok = appendNumbers(values, cell)
		switch {
		case !ok && isBlank(cell):
			return values[:before], faultf("one of its labels is missing (%+q); fill it in, or remove the row", cell)
		case !ok:
			return values[:before], faultf("its label %+q is neither a number nor numbers with spaces between them; correct it, or remove the row", cell)
		// Where a comma is the decimal sign, spreadsheets part cells with semicolons.
		case separator != ";" && strings.Contains(cell, ","):
			note = faultf("its label %+q may be one number or two; write a decimal point, or a space", cell)
		}
	}
	switch next := len(r.fields); {
	case l.endsRow && isNumber(r.cell(columns[0]+1)):
		note = faultf("the number %+q follows its label, and has no heading; put several labels in one cell, with spaces between them", r.cell(columns[0]+1))
	case l.byPlace && !l.beforeName && r.padded && next < len(l.stats) && l.stats[next].isNumbers():
		note = labelNote{fault: "its last label is empty; fill it in, or remove the separators that end the row"}
	}
	return values, note
}

func faultf(format, cell string) labelNote {
	return labelNote{fault: fmt.Sprintf(format, human.Clip(cell, maxClassBytes))}
}

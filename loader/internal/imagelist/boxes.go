package imagelist

import (
	"iter"
	"regexp"
	"slices"
)

var boxHeading = regexp.MustCompile(`^(b?box|boundingbox)$`)

// findBoxColumn returns a column that is filled in where a row has a box, or none.
func findBoxColumn(header []string) int {
	headings := headingsOf(header)
	if at := slices.IndexFunc(headings, boxHeading.MatchString); at != none {
		return at
	}
	if slices.Contains(headings, "left") && slices.Contains(headings, "top") {
		return slices.Index(headings, "left")
	}
	corners := count(headings, func(h string) bool { return xHeading.MatchString(h) || yHeading.MatchString(h) })
	if corners < 4 && (corners < 2 || count(headings, sizeHeading.MatchString) < 2) {
		return none
	}
	return slices.IndexFunc(headings, xHeading.MatchString)
}

// guessBoxColumn is for rows without a header, such as a.jpg,10,20,90,80,cat. It needs
// a name that comes twice with other corners, since four numbers may be any label.
func guessBoxColumn(rows []row) int {
	at := rows[0].nameAt + 1
	corners := func(r row) (values []float64) {
		for column := at; column < at+4; column++ {
			values, _ = appendNumbers(values, r.cell(column))
		}
		return values
	}
	isBox := func(r row) bool {
		c := corners(r)
		return len(c) == 4 && len(r.fields) <= at+5 && c[2] > max(c[0], 1) && c[3] > max(c[1], 1)
	}
	for i := 1; i < len(rows); i++ {
		if rows[i].name() == rows[i-1].name() && !slices.Equal(corners(rows[i]), corners(rows[i-1])) {
			if most(rows, isBox) {
				return at
			}
			break
		}
	}
	return none
}

// Images returns the first row of each image among some rows, which are all if they are nil.
func (l *List) Images(rows []int32) []int32 {
	seen := map[string]bool{}
	var firsts []int32
	for row := range l.Rows(rows) {
		if name := l.Names.At(row); !seen[name] {
			seen[name] = true
			firsts = append(firsts, int32(row))
		}
	}
	return firsts
}

// CountBoxes counts those of some rows, as in Images.
func (l *List) CountBoxes(rows []int32) int {
	total := 0
	for row := range l.Rows(rows) {
		if row < len(l.boxes) {
			total += int(l.boxes[row])
		}
	}
	return total
}

// Rows yields some rows, as in Images.
func (l *List) Rows(rows []int32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for row := 0; rows == nil && row < l.Names.Len(); row++ {
			if !yield(row) {
				return
			}
		}
		for _, row := range rows {
			if !yield(int(row)) {
				return
			}
		}
	}
}

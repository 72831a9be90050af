package tar

import (
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

const maxLabelBytes = 4096

// label is what a .cls member holds. Its zero value is no label.
type label struct {
	values []float64
	// err says why it cannot be read.
	err error
}

func isLabel(name string) bool {
	ending := path.Ext(name)
	return strings.EqualFold(ending, ".cls") || strings.EqualFold(ending, ".class")
}

// parseLabel reads numbers with space between them.
func parseLabel(name, text string) label {
	var l label
	for word := range strings.FieldsSeq(text) {
		value, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
			return label{err: fmt.Errorf("%s holds %+q, which is no number; write the class's number in it", name, human.Clip(text, 40))}
		}
		l.values = append(l.values, value)
	}
	return l
}

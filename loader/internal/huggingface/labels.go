package huggingface

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/iobound/iobound/loader/internal/columnar"
)

const (
	// Text is no class if it has more different values than this, or is long.
	maxTextClasses = 100_000
	maxClassBytes  = 256
	// Among at least so many rows, text is no class either if most of it occurs just once.
	leastRowsToJudge = 20
)

var errNoClasses = errors.New("the text is no class")

// appendLabel adds a row's label. A null is no label.
func (c *columns) appendLabel(label []float64, cell *columnar.Cell) ([]float64, error) {
	if err := c.labelProblem(); err != nil {
		return label, err
	}
	for _, v := range cell.Values {
		number, known := v.Number, true
		if c.label.Kind == columnar.Text {
			number, known = c.classes[string(v.Bytes)]
		}
		switch {
		case v.IsNull && !c.label.InList:
		case v.IsNull || !known:
			return label[:0], errors.New("a part of its label is missing; fill it in, or remove the row")
		default:
			label = append(label, number)
		}
	}
	return label, nil
}

// numberClasses reads all labels that are text, and numbers them in sorted order, as class_encode_column does.
// Text that is all whole numbers stands for those.
func (s *source) numberClasses(ctx context.Context) error {
	var mu sync.Mutex
	seen := map[string]float64{}
	tooMany := false
	_, err := s.scan(ctx, func(f *file) int { return f.label }, func(cell *columnar.Cell) error {
		mu.Lock()
		defer mu.Unlock()
		for _, v := range cell.Values {
			tooMany = tooMany || len(seen) > maxTextClasses || len(v.Bytes) > maxClassBytes || v.TooLarge != nil
			if tooMany {
				return errNoClasses
			}
			if !v.IsNull {
				seen[string(v.Bytes)] = 0
			}
		}
		return nil
	})
	if err != nil || tooMany {
		return err
	}
	names := slices.Sorted(maps.Keys(seen))
	areNumbers := true
	for _, name := range names {
		number, err := strconv.Atoi(name)
		areNumbers = areNumbers && err == nil && strconv.Itoa(number) == name
		seen[name] = float64(number)
	}
	switch {
	case areNumbers:
		s.columns.classes = seen
	case s.rows < leastRowsToJudge || len(names) <= s.rows/2 || s.columns.label.InList:
		for i, name := range names {
			seen[name] = float64(i)
		}
		s.columns.classes = seen
		s.columns.classNames = names
	}
	return nil
}

package roidb

import (
	"errors"
	"fmt"
	"io"

	"github.com/nlpodyssey/gopickle/types"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/nametable"
	"github.com/iobound/iobound/loader/internal/pickles"
)

// maxKeys is far above the dozen that an entry has, and bounds the work on a list of one large dict many times over.
const maxKeys = 64

var errNoRoidb = errors.New("this is a Python pickle that lists no image files")

// Cache is a list with an entry for each image.
type Cache struct {
	// Names are empty where an entry has none, as in all of py-faster-rcnn's.
	Names nametable.Table
	Named int
	// Labels has each entry's, which only MTCNN writes.
	Labels []Label
	Boxes  int
}

// Label is an entry's class.
type Label struct {
	Value float64
	// Present is set if the entry has a label, and IsNumber if that could be read.
	Present, IsNumber bool
}

func labelOf(value any) Label {
	switch v := value.(type) {
	case nil:
		return Label{}
	case int:
		return Label{Value: float64(v), Present: true, IsNumber: true}
	case float64:
		return Label{Value: v, Present: true, IsNumber: true}
	}
	return Label{Present: true}
}

func (c *Cache) appendLabel(label []float64, row int) []float64 {
	if !c.Labels[row].IsNumber {
		return label
	}
	return append(label, c.Labels[row].Value)
}

func (c *Cache) checkLabel(row int) error {
	if label := c.Labels[row]; label.Present && !label.IsNumber {
		return errors.New("its label is no plain int or float of Python; give the list that the cache was made from")
	}
	return nil
}

// Read reads a cache.
func Read(from io.ReaderAt, size int64, budget *limit.Budget) (*Cache, error) {
	top, err := pickles.Load(from, size, budget)
	switch {
	case limit.Passed(err):
		return nil, err
	case errors.Is(err, pickles.ErrLongList):
		return nil, fmt.Errorf("%w: %w; %s", errNoRoidb, err, format.MeasureTheJob)
	case err != nil:
		return nil, fmt.Errorf("%w; the file is truncated or damaged, so delete it and let training build it again", err)
	}
	entries, ok := top.(*types.List)
	if !ok || entries.Len() == 0 {
		return nil, fmt.Errorf("%w: it is no list with an entry for each image; %s", errNoRoidb, format.MeasureTheJob)
	}
	c := &Cache{}
	for i, entry := range *entries {
		err := c.add(entry, budget)
		if errors.Is(err, errNoRoidb) {
			return nil, fmt.Errorf(`%w: entry %d is no dict with an "image" path or "boxes"; %s`, err, i, format.MeasureTheJob)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i, err)
		}
	}
	return c, nil
}

func (c *Cache) add(entry any, budget *limit.Budget) error {
	name, known := "", false
	var label Label
	if fields, ok := entry.(*types.Dict); ok && fields.Len() <= maxKeys {
		for _, field := range *fields {
			switch key, _ := field.Key.(string); key {
			case "image":
				name, known = field.Value.(string)
			case "label":
				label = labelOf(field.Value)
			case "boxes":
				if array, ok := pickles.AsArray(field.Value); ok && len(array.Shape) > 0 {
					c.Boxes += array.Shape[0]
				}
			}
		}
		known = known || hasKey(fields, "boxes")
	}
	if !known {
		return errNoRoidb
	}
	if name != "" {
		c.Named++
	}
	c.Labels = append(c.Labels, label)
	return c.Names.AddWithin(name, budget)
}

func hasKey(fields *types.Dict, key string) bool {
	_, ok := fields.Get(key)
	return ok
}

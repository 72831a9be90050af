package roidb

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/nlpodyssey/gopickle/pickle"
	"github.com/nlpodyssey/gopickle/types"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// maxKeys is far above the dozen that an entry has, and bounds the work on a list of one large dict many times over.
const maxKeys = 64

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

// placeholder stands for any global, and for whatever calling one would have made.
type placeholder struct {
	// rows is the first dimension, if this is a NumPy array.
	rows int
}

func (*placeholder) Call(...any) (any, error)  { return &placeholder{}, nil }
func (*placeholder) PyNew(...any) (any, error) { return &placeholder{}, nil }
func (*placeholder) Set(_, _ any)              {}
func (*placeholder) Append(any)                {}

// PySetState gets a version, a shape, a type, an order and the bytes of an array.
func (p *placeholder) PySetState(state any) error {
	if parts, ok := state.(*types.Tuple); ok && parts.Len() == 5 {
		if shape, ok := parts.Get(1).(*types.Tuple); ok && shape.Len() > 0 {
			p.rows, _ = shape.Get(0).(int)
		}
	}
	return nil
}

// IsPickle reports whether data starts as a pickle of protocol 2 or later does.
func IsPickle(data []byte) bool {
	return len(data) > 2 && data[0] == 0x80 && data[1] >= 2 && data[1] <= 5
}

// Read reads a cache.
func Read(from io.ReaderAt, size int64, budget *limit.Budget) (*Cache, error) {
	if err := check(io.NewSectionReader(from, 0, size), size, budget); err != nil {
		return nil, err
	}
	top, err := load(io.NewSectionReader(from, 0, size))
	if err != nil {
		return nil, fmt.Errorf("the pickle cannot be read (%.200s); delete it, and let training build it again", err.Error())
	}
	entries, ok := top.(*types.List)
	if !ok || entries.Len() == 0 {
		return nil, errors.New("not a roidb: the pickle is no list with an entry for each image; give a cache named *_gt_roidb.pkl")
	}
	c := &Cache{}
	for i, entry := range *entries {
		if err := c.add(entry, budget); err != nil {
			return nil, fmt.Errorf("entry %d: %w", i, err)
		}
	}
	return c, nil
}

func load(from io.Reader) (top any, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	u := pickle.NewUnpickler(bufio.NewReader(from))
	u.FindClass = func(_, _ string) (any, error) { return &placeholder{}, nil }
	return u.Load()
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
				if array, ok := field.Value.(*placeholder); ok {
					c.Boxes += array.rows
				}
			}
		}
		known = known || hasKey(fields, "boxes")
	}
	if !known {
		return errors.New(`not a roidb: it is no dict with the key "image" or "boxes"; give a cache named *_gt_roidb.pkl`)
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

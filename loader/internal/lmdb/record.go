package lmdb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/format"
)

// maxItems bounds a record's items, and a list's among them.
const maxItems = 4096

var (
	labelKeys = []string{"label", "target", "class", "cls", "y", "labels"}
	maskKey   = regexp.MustCompile(`(?i)mask|seg|label|annotation`)

	errLabel = errors.New("it is not clear which number is its label; store (image, label), with the label a plain int")
)

// record is the items of a tuple, a list or a dict, as a pickle or MessagePack has them.
type record []item

// item has at most one kind of content.
type item struct {
	// key is empty outside a dict.
	key string
	// data is text or bytes. With a shape of channels, height and width it is interleaved pixels.
	data  []byte
	shape [3]int
	// numbers is a number, or a list of them.
	numbers []float64
	// opaque is set for any other value, such as a tensor.
	opaque bool
}

func (it item) isPixels() bool { return it.shape[0] > 0 }

// fill takes the first image that is no mask for the sample's own, and other image files for its further images.
func (r record) fill(s *format.Sample) error {
	images := slices.DeleteFunc(slices.Clone(r), func(it item) bool { return !it.isPixels() && codec.Sniff(it.data) == "" })
	if len(images) == 0 {
		return errNoImage
	}
	main := max(slices.IndexFunc(images, func(it item) bool { return it.key == "" || !maskKey.MatchString(it.key) }), 0)
	for i, it := range images {
		switch {
		case i == main:
			s.Data = it.data
			s.Channels, s.Height, s.Width = it.shape[0], it.shape[1], it.shape[2]
		case it.isPixels():
			return errors.New("unsupported: the value holds several images, and not all as image files")
		default:
			other := s.AddOther()
			other.Data = append(other.Data, it.data...)
			other.Name = it.key
			other.IsMask = maskKey.MatchString(it.key)
			if it.key == "" {
				other.Name = fmt.Sprintf("image %d", i+1)
			}
		}
	}
	s.Label, s.LabelErr = r.appendLabel(s.Label)
	return nil
}

// appendLabel goes by the key in a dict. A tuple must have only one item that could be the label.
func (r record) appendLabel(label []float64) ([]float64, error) {
	var candidates []item
	for _, it := range r {
		if (it.numbers != nil || it.opaque) && (it.key == "" || slices.Contains(labelKeys, it.key)) {
			candidates = append(candidates, it)
		}
	}
	switch {
	case len(candidates) == 0:
		return label, nil
	case len(candidates) > 1 || candidates[0].opaque:
		return label, errLabel
	}
	return append(label, candidates[0].numbers...), nil
}

// joinList makes one item of a list of numbers, and keeps a list of image files as several.
func joinList(key string, list []item) []item {
	joined := item{key: key, numbers: []float64{}}
	for _, it := range list {
		if len(it.numbers) == 1 {
			joined.numbers = append(joined.numbers, it.numbers[0])
		}
	}
	switch {
	case len(joined.numbers) == len(list):
		return []item{joined}
	case !slices.ContainsFunc(list, func(it item) bool { return it.data == nil }):
		return list
	}
	return []item{{key: key, opaque: true}}
}

package tfrecord

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
)

var (
	// The usual keys, the likeliest first: those of TensorFlow's models, of TFDS, and of its tutorials.
	imageKeys = []string{"image/encoded", "image", "image_raw", "img_raw", "img"}
	labelKeys = []string{"image/class/label", "label", "image/label", "labels", "class", "target"}
	// boxKeys have one number for each box, and wholeBoxKeys four.
	boxKeys      = []string{"image/object/bbox/xmin"}
	wholeBoxKeys = []string{"objects/bbox", "faces/bbox", "bbox"}

	maskKey = regexp.MustCompile(`(?i)mask|seg|label|annotation|panoptic`)
)

// schema says which features of an example make the sample.
type schema struct {
	imageKey, labelKey string
	// onlyImageKey is set if images under other keys are not part of the sample.
	onlyImageKey bool
}

// chooseSchema goes by one example. column is the user's key for the image, or empty.
func chooseSchema(e example, column string) (schema, error) {
	var withImages, all []string
	for _, f := range e {
		key := string(f.key)
		all = append(all, human.Clip(human.Plain(key), 60))
		if data := f.firstBytes(); codec.Sniff(data) != "" || !maskKey.MatchString(key) && e.shapeOf(data) != [3]int{} {
			withImages = append(withImages, key)
		}
	}
	s := schema{imageKey: column, labelKey: string(e.find(labelKeys...).key), onlyImageKey: column != ""}
	switch {
	case len(withImages) == 0:
		return s, fmt.Errorf("its records hold no %s image, and no 8-bit pixels with their height and width (the keys are %s); %s",
			codec.Names, cmp.Or(format.Listed(all), "missing"), format.MeasureTheJob)
	case column == "":
		s.imageKey = likeliestKey(withImages)
	case !slices.Contains(withImages, column):
		return s, fmt.Errorf("its records have no image under the key %q; give --column one of: %s", column, human.Plain(format.Listed(withImages)))
	}
	return s, nil
}

func likeliestKey(keys []string) string {
	for _, key := range slices.Concat(imageKeys, keys) {
		if slices.Contains(keys, key) && !maskKey.MatchString(key) {
			return key
		}
	}
	return keys[0]
}

// shapeOf returns the channels, height and width of raw pixels, or zeros if the example states no size that fits them.
func (e example) shapeOf(data []byte) [3]int {
	height := e.dimension("height", "image/height", "rows")
	width := e.dimension("width", "image/width", "cols")
	for _, channels := range []int{1, 3} {
		if len(data) > 0 && len(data) == channels*height*width {
			return [3]int{channels, height, width}
		}
	}
	return [3]int{}
}

// fill sets the images and the label. The first image points into the example's record.
func (s schema) fill(e example, sample *format.Sample) error {
	main := e.find(s.imageKey)
	sample.Data = main.firstBytes()
	if len(sample.Data) == 0 {
		return fmt.Errorf("missing: the record has no image under the key %q", s.imageKey)
	}
	if shape := e.shapeOf(sample.Data); shape[0] > 0 && codec.Sniff(sample.Data) == "" {
		sample.Channels, sample.Height, sample.Width = shape[0], shape[1], shape[2]
	}
	addOthers(sample, main, 1)
	for _, f := range e {
		if !s.onlyImageKey && string(f.key) != s.imageKey {
			addOthers(sample, f, 0)
		}
	}
	if s.labelKey != "" {
		sample.Label, sample.LabelErr = appendLabel(sample.Label, e.find(s.labelKey))
	}
	return nil
}

// addOthers adds a feature's images, from the one at an index on.
func addOthers(sample *format.Sample, f feature, from int) {
	index := 0
	f.eachBytes(func(value []byte) {
		if index >= from && codec.Sniff(value) != "" {
			other := sample.AddOther()
			other.Data = append(other.Data, value...)
			other.Name = string(f.key)
			other.IsMask = maskKey.Match(f.key)
		}
		index++
	})
}

func appendLabel(label []float64, f feature) ([]float64, error) {
	if text := f.firstBytes(); text != nil && codec.Sniff(text) == "" {
		return label, fmt.Errorf("its %s is text or bytes; store the class's number in an int64_list", f.key)
	}
	read, ok := f.appendNumbers(label)
	if !ok {
		return label, errors.New("its label is malformed or too long; store the class's number in an int64_list")
	}
	return read, nil
}

// isDetection reports whether an example has boxes and no class of its own. ImageNet's have both.
func (s schema) isDetection(e example) bool {
	return s.labelKey == "" && e.find(slices.Concat(boxKeys, wholeBoxKeys)...).key != nil
}

func (e example) countBoxes() int {
	if edges, _ := e.find(boxKeys...).appendNumbers(nil); len(edges) > 0 {
		return len(edges)
	}
	edges, _ := e.find(wholeBoxKeys...).appendNumbers(nil)
	return len(edges) / 4
}

// describe is for Info.Understood. others are the further images of some samples.
func (s schema) describe(others []string) string {
	text := fmt.Sprintf("The image is %q", s.imageKey)
	if len(others) > 0 {
		text += ", with " + human.Plain(strings.Join(others, " and ")) + " in the same sample"
	}
	if s.labelKey != "" {
		text += fmt.Sprintf(", and the label is %q", s.labelKey)
	}
	text += ". To read one key alone, name it with --column."
	if len(others) > 0 {
		text += " " + format.CountFilesHint
	}
	return text
}

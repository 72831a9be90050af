package huggingface

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
)

var (
	// labelNames are in the order of preference.
	labelNames = []string{"label", "labels", "fine_label", "class", "cls", "class_id", "class_label", "label_id", "target", "category", "category_id"}
	boxNames   = []string{"bbox", "bboxes", "box", "boxes"}
	maskWords  = []string{
		"mask", "masks", "annotation", "annotations", "label", "labels", "labelmap",
		"seg", "segmap", "segmentation", "segmentations", "semantic", "panoptic", "trimap",
	}
)

// imageColumn is a column or a field with images, or with lists of them.
type imageColumn struct {
	name string
	// bytes and path name its leaves. One of them may be nil.
	bytes, path    []string
	isMask, inList bool
}

// columns say how rows become samples.
type columns struct {
	// images has masks last.
	images []imageColumn
	// label has no Path if there is none.
	label      columnar.Leaf
	classNames []string
	// classes numbers the labels that are text. It is nil where those are no classes.
	classes map[string]float64
	// boxes names the leaf of their corners, if there is one.
	boxes []string
}

func chooseColumns(ctx context.Context, r *format.Request, f *file) (*columns, error) {
	c := &columns{}
	var err error
	if r.Options.Column != "" {
		c.images, err = namedColumns(f, r.Options.Column)
	} else {
		c.images, err = guessColumns(ctx, r.Store, f)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.path, err)
	}
	// A column that is alone, or that the user put first, is the image whatever its name.
	if r.Options.Column != "" || !slices.ContainsFunc(c.images, func(i imageColumn) bool { return !i.isMask }) {
		c.images[0].isMask = false
	}
	masks := slices.DeleteFunc(slices.Clone(c.images), func(i imageColumn) bool { return !i.isMask })
	c.images = append(slices.DeleteFunc(c.images, func(i imageColumn) bool { return i.isMask }), masks...)
	c.chooseLabel(f)
	for _, l := range f.Leaves {
		if c.boxes == nil && l.InList && l.Kind == columnar.Number && slices.Contains(boxNames, strings.ToLower(l.Path[len(l.Path)-1])) {
			c.boxes = l.Path
		}
	}
	return c, nil
}

// candidates returns the columns and fields whose type can hold images or their paths.
func candidates(f *file) (all []imageColumn) {
	for _, l := range f.Leaves {
		parent, name := l.Path[:len(l.Path)-1], l.Path[len(l.Path)-1]
		c := imageColumn{name: strings.Join(l.Path, "."), inList: l.InList}
		bytes, path := append(slices.Clip(parent), "bytes"), append(slices.Clip(parent), "path")
		inStruct := len(parent) > 0 && f.find(bytes) != noLeaf
		switch {
		case inStruct && name == "bytes" && (l.Kind == columnar.Binary || l.Kind == columnar.Null):
			c.name = strings.Join(parent, ".")
			c.bytes, c.path = bytes, path
		case inStruct && name == "path":
			continue
		case l.Kind == columnar.Binary:
			c.bytes = l.Path
		case l.Kind == columnar.Text:
			c.path = l.Path
		default:
			continue
		}
		c.isMask = isMaskName(c.name)
		all = append(all, c)
	}
	return all
}

func isMaskName(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(maskWords, word) })
}

// headings are the names of a file's columns.
func headings(f *file) (names []string) {
	for _, l := range f.Leaves {
		names = append(names, l.Path[0])
	}
	return slices.Compact(names)
}

// namedColumns takes a name or a number from 1, or several with commas between them.
func namedColumns(f *file, option string) (chosen []imageColumn, err error) {
	all, names := candidates(f), headings(f)
	wanted := strings.Split(option, ",")
	if slices.Contains(names, option) {
		wanted = []string{option}
	}
	for _, name := range wanted {
		name = strings.TrimSpace(name)
		if n, err := strconv.Atoi(name); err == nil && n >= 1 && n <= len(names) && !slices.Contains(names, name) {
			name = names[n-1]
		}
		at := slices.IndexFunc(all, func(c imageColumn) bool { return c.name == name })
		switch {
		case at >= 0:
			chosen = append(chosen, all[at])
		case slices.ContainsFunc(f.Leaves, func(l columnar.Leaf) bool { return l.Path[0] == name && l.Kind == columnar.OtherBinary }):
			return nil, unsupportedColumn(name)
		case slices.Contains(names, name):
			return nil, fmt.Errorf("the column %q holds neither images nor their paths; give --column another, or leave it out", name)
		default:
			return nil, fmt.Errorf("it has no column %q; give --column one of: %s", name, quoted(names))
		}
	}
	return chosen, nil
}

func unsupportedColumn(name string) error {
	return fmt.Errorf("unsupported: the column %q holds its bytes as views, in an Arrow dictionary or at a fixed size; cast it to binary, and save it again", name)
}

// chooseLabel takes a column with a usual name, or else the first ClassLabel.
func (c *columns) chooseLabel(f *file) {
	features := parseFeatures(f.Features)
	best := 0
	for _, l := range f.Leaves {
		isImage := slices.ContainsFunc(c.images, func(i imageColumn) bool { return slices.Equal(i.path, l.Path) })
		if len(l.Path) > 1 || l.Kind == columnar.Binary || l.Kind == columnar.OtherBinary || isImage {
			continue
		}
		rank := 0
		if at := slices.Index(labelNames, strings.ToLower(l.Path[0])); at >= 0 {
			rank = len(labelNames) - at
		}
		if features.at(l.Path).typeName() == "ClassLabel" {
			rank += 1 + len(labelNames)
		}
		if rank > best {
			best = rank
			c.label = l
		}
	}
	if best > 0 {
		c.classNames = features.at(c.label.Path).classNames()
	}
}

func (c *columns) severalImages() bool { return len(c.images) > 1 || c.images[0].inList }

// explain is for Info.Understood.
func (c *columns) explain(apart bool) string {
	var images, masks []string
	for _, image := range c.images {
		if image.isMask {
			masks = append(masks, image.name)
		} else {
			images = append(images, image.name)
		}
	}
	text := "Images are in " + quoted(images)
	if masks != nil {
		text += " and masks in " + quoted(masks)
	}
	text += " (--column names others)."
	text += c.explainLabel()
	if c.severalImages() && !apart {
		text += " A row is one sample. " + format.CountFilesHint
	}
	return text
}

func (c *columns) explainLabel() string {
	if c.label.Path == nil {
		return ""
	}
	name := quoted(c.label.Path)
	switch {
	case c.labelProblem() != nil:
		return " The labels in " + name + " are not read: they are neither numbers nor names of classes."
	case c.classNames != nil:
		return fmt.Sprintf(" Labels are in %s: %s.", name, quoted(c.classNames))
	}
	return " Labels are in " + name + "."
}

// labelProblem is set if the rows have labels that cannot be read as numbers.
func (c *columns) labelProblem() error {
	if c.label.Path == nil || c.label.Kind != columnar.Other && (c.label.Kind != columnar.Text || c.classes != nil) {
		return nil
	}
	return fmt.Errorf("its label in %s is neither a number nor the name of a class; make that column a ClassLabel, or remove it", quoted(c.label.Path))
}

func quoted(names []string) string {
	const longest = 40
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = strconv.Quote(human.Clip(name, longest))
	}
	return cmp.Or(format.Listed(all), "none")
}

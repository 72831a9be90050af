package imagelist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/jsonrow"
	"github.com/iobound/iobound/loader/internal/masks"
)

// ReadJSONLines reads a list with a JSON object on each line, such as Hugging Face's metadata.jsonl.
// key may name the one with the paths.
func ReadJSONLines(from io.Reader, key string, budget *limit.Budget) (*List, error) {
	r := &reader{budget: budget, splits: map[string]string{}}
	r.classes = map[string]int{}
	r.ends = []int{0}
	lines := textfile.NewLines(from)
	for lines.Scan() {
		next := line{lines.Number, strings.Trim(lines.Text(), blanks+"\ufeff\x1a")}
		if next.text == "" {
			continue
		}
		if err := r.addObject(next, key); err != nil {
			return nil, fmt.Errorf("line %d: %w", next.number, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if r.Names.Len() == 0 {
		return nil, fmt.Errorf("no line has an image's path under %+q; add that key, or name another with --column", cmp.Or(key, "file_name"))
	}
	r.Style = JSONLines
	r.Sure = true
	r.finishObjects()
	return new(r.List), nil
}

func (r *reader) addObject(from line, key string) error {
	object, err := jsonrow.Parse([]byte(from.text))
	if err != nil || object == nil {
		return fmt.Errorf("%w; write one object on each line", cmp.Or(err, errors.New("this is no JSON object")))
	}
	images := imagesIn(object, key)
	if images == nil {
		r.skip(from)
		return nil
	}
	before := len(r.values)
	if err := r.addOrigin(from, r.appendObjectLabel(object.Label())); err != nil {
		return err
	}
	split, _ := object["split"].(string)
	r.addSplit(split)
	r.boxes = append(r.boxes, int32(boxesIn(object)))
	if err := r.addOthers(images[1:]); err != nil {
		return err
	}
	return r.addName(images[0].Path, from, before)
}

func (r *reader) appendObjectLabel(l jsonrow.Label) labelNote {
	class, isText := l.Other.(string)
	switch {
	case l.Other == nil:
		r.values = append(r.values, l.Numbers...)
		r.hasNumbers = r.hasNumbers || l.Numbers != nil
	case !isText:
		return faultf("its label %+q is neither a class nor numbers; correct it, or remove the line", fmt.Sprint(l.Other))
	case isBlank(class):
		return labelNote{blank: class}
	case !codec.HasEnding(class):
		r.appendClass(class)
	}
	return labelNote{}
}

func (r *reader) finishObjects() {
	if r.hasNumbers && len(r.classes) > 0 {
		r.doubt = "some labels are numbers and some are names; write them alike"
		clear(r.classes)
	}
	if _, blank := r.splits[""]; blank && len(r.splits) == 1 {
		r.Splits = nil
	}
	NumberClasses(&r.List)
	r.dropDoubtfulLabels()
	r.warnOfRows()
}

// imagesIn returns an object's images, with the network's input first.
func imagesIn(object jsonrow.Row, key string) []imagefiles.Other {
	var found []keyedImage
	if key != "" {
		found = appendImages(nil, key, object[key])
	} else if found = appendFileNames(nil, object); found == nil {
		found = guessImages(object)
	}
	slices.SortStableFunc(found, func(a, b keyedImage) int { return cmp.Compare(a.rank(), b.rank()) })
	var images []imagefiles.Other
	for _, image := range found {
		images = append(images, imagefiles.Other{Path: image.path, IsMask: masks.RoleOf(image.key) == masks.Mask})
	}
	return images
}

type keyedImage struct{ key, path string }

func (i keyedImage) rank() int {
	switch {
	case i.key == "file_name" || i.key == "image":
		return 0
	case masks.RoleOf(i.key).IsCompanion():
		return 2
	}
	return 1
}

// appendFileNames follows Hugging Face, where file_name, file_names and keys that end so name images, at any depth.
func appendFileNames(found []keyedImage, object map[string]any) []keyedImage {
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if strings.HasSuffix("_"+strings.TrimSuffix(key, "s"), "_file_name") {
			found = appendImages(found, key, object[key])
		} else if inner, isObject := object[key].(map[string]any); isObject {
			found = appendFileNames(found, inner)
		}
	}
	return found
}

// guessImages takes the likeliest key whose value ends as an image's name does, and those that are named as masks.
func guessImages(object jsonrow.Row) []keyedImage {
	var first, companions []keyedImage
	for _, key := range slices.Sorted(maps.Keys(object)) {
		images := appendImages(nil, key, object[key])
		switch {
		case images == nil || !codec.HasEnding(images[0].path) || strings.Contains(images[0].path, "://"):
		case masks.RoleOf(key).IsCompanion() || strings.HasPrefix(key, "conditioning"):
			companions = append(companions, images...)
		case first == nil || likelihood(key) > likelihood(first[0].key):
			first = images
		}
	}
	return append(first, companions...)
}

func likelihood(key string) int {
	if at := slices.Index(nameHeadings, heading(key)); at != none {
		return len(nameHeadings) - at
	}
	return 0
}

func appendImages(found []keyedImage, key string, value any) []keyedImage {
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if path, _ := item.(string); path != "" {
			found = append(found, keyedImage{key, path})
		}
	}
	return found
}

// boxesIn counts those in "objects", which is a list of them, or has such a list under "bbox".
func boxesIn(object jsonrow.Row) int {
	list, _ := object["objects"].([]any)
	if objects, isObject := object["objects"].(map[string]any); isObject {
		list, _ = objects["bbox"].([]any)
	}
	return len(list)
}

// Package imagelist reads text files that name an image a line: the lists of MXNet, Caffe and
// MTCNN, VOC's sets, and CSV or TSV tables.
package imagelist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// The styles of list, in words.
const (
	Names     = "list of names"
	Caffe     = "list of paths and labels"
	MXNet     = "MXNet list"
	MTCNN     = "MTCNN list"
	Boxes     = "MTCNN list of boxes"
	Tabled    = "table"
	JSONLines = "JSON lines"
)

const (
	sampleLines = 500
	sampleBytes = 1 << 20
	// maxCellLines bounds a quoted cell, so that a stray quote cannot swallow the file.
	maxCellLines = 100
	// noteBytes is what a row's note takes beside its text.
	noteBytes = 40
)

var mtcnnFolder = regexp.MustCompile(`(^|[/\\])(12|24|48)[/\\](positive|negative|part|landmark)[/\\]`)

// List is the rows of a file that name an image.
type List struct {
	Style string
	Names nametable.Table
	// Sure is unset if only finding the images could tell this from any other text.
	Sure bool
	// Splits has an entry for each row, if there is a column for them.
	Splits []string
	// Others has the names of the rows' further images.
	Others   imagefiles.OtherTable
	Warnings []string

	labels
	// boxes counts those of each row, if the list has any.
	boxes []int32
}

type reader struct {
	List
	*layout
	lineReader
	budget *limit.Budget

	// columns is memory for the columns of a row's label.
	columns []int
	splits  map[string]string
	// hasNumbers is set once a JSON object had a label of numbers.
	hasNumbers bool
	// These count rows that are worth a warning.
	skipped, unlabelled, repeated int
	firstSkipped, firstUnlabelled line
}

// Read reads a whole list. column may name the one with the paths, by its heading or its number from 1.
func Read(from io.Reader, column string, budget *limit.Budget) (*List, error) {
	r := &reader{lineReader: lineReader{lines: textfile.NewLines(from)}, budget: budget, splits: map[string]string{}}
	r.classes = map[string]int{}
	sample, comment, err := r.sample()
	if err != nil {
		return nil, err
	}
	if len(sample) > 0 {
		var texts []string
		for _, one := range sample {
			texts = append(texts, one.text)
		}
		layout, skip, err := newLayout(texts, comment, column)
		if err != nil {
			return nil, err
		}
		if skip > 0 {
			r.skipThrough(sample[skip-1].number)
		}
		r.layout = layout
		r.ends = []int{0}
		if err := r.readRows(); err != nil {
			return nil, err
		}
	}
	if r.Names.Len() == 0 {
		return nil, errors.New("it lists no images; write it again")
	}
	r.finish()
	return new(r.List), nil
}

func (r *reader) readRows() error {
	var latest row
	for next, ok := r.nextFilled(); ok; next, ok = r.nextFilled() {
		var open bool
		latest, open = r.split(latest.fields, next.text)
		for joined := 0; open; joined++ {
			more, ok := r.next()
			next.text += "\n" + more.text
			if !ok || joined == maxCellLines || next.checkSize() != nil {
				return cmp.Or(r.err, fmt.Errorf("line %d: a quote is opened and never closed; close it, or remove it", next.number))
			}
			latest, open = r.split(latest.fields, next.text)
		}
		if err := r.add(latest, next); err != nil {
			return fmt.Errorf("line %d: %w", next.number, err)
		}
	}
	return r.err
}

func (r *reader) add(next row, from line) error {
	before := len(r.values)
	var note labelNote
	r.columns = r.rule.appendColumns(r.columns[:0], next)
	if !r.rule.named {
		r.values, note = r.rule.appendNumbers(r.values, next, r.columns, r.separator)
	} else if class := next.cell(r.columns[0]); isBlank(class) {
		note.blank = class
	} else if r.holdsImage(next, true) {
		r.appendClass(class)
	}
	if !r.holdsImage(next, len(r.values) > before) {
		r.skip(from)
		r.values = r.values[:before]
		return nil
	}
	if err := r.addOrigin(from, note); err != nil {
		return err
	}
	if r.splitColumn != none {
		r.addSplit(next.cell(r.splitColumn))
	}
	if r.boxColumn != none {
		r.boxes = append(r.boxes, 0)
		if box := next.cell(r.boxColumn); !isBlank(box) && box != "[]" {
			r.boxes[len(r.boxes)-1] = 1
		}
	}
	if r.otherColumns != nil {
		if err := r.addOthers(r.othersIn(next)); err != nil {
			return err
		}
	}
	return r.addName(next.name(), from, before)
}

func (r *reader) skip(from line) {
	r.skipped++
	if r.skipped == 1 {
		r.firstSkipped = from
	}
}

func (r *reader) addSplit(split string) {
	if _, known := r.splits[split]; !known {
		r.splits[strings.Clone(split)] = strings.Clone(split)
	}
	r.Splits = append(r.Splits, r.splits[split])
}

// addName ends a row, whose label is the values from the one at labelStart on.
func (r *reader) addName(name string, from line, labelStart int) error {
	if len(r.values) == labelStart {
		r.unlabelled++
		if r.unlabelled == 1 {
			r.firstUnlabelled = from
		}
	}
	if count := r.Names.Len(); count > 0 && r.Names.At(count-1) == name {
		r.repeated++
	}
	r.ends = append(r.ends, len(r.values))
	if err := r.budget.Reserve(int64(8 * (1 + len(r.values) - labelStart))); err != nil {
		return err
	}
	return r.Names.AddWithin(name, r.budget)
}

// appendClass numbers a class in the order in which they are met.
func (r *reader) appendClass(class string) {
	if _, known := r.classes[class]; !known {
		r.classes[strings.Clone(class)] = len(r.classes)
	}
	r.values = append(r.values, float64(r.classes[class]))
}

// addOrigin records where the next row is, and what is unusual about its label.
func (r *reader) addOrigin(from line, note labelNote) error {
	bytes := 4
	if note != (labelNote{}) {
		note.blank = strings.Clone(note.blank)
		r.noted = append(r.noted, len(r.lineNumbers))
		r.notes = append(r.notes, note)
		bytes += noteBytes + len(note.blank) + len(note.fault)
	}
	r.lineNumbers = append(r.lineNumbers, uint32(from.number))
	return r.budget.Reserve(int64(bytes))
}

func (r *reader) finish() {
	NumberClasses(&r.List)
	r.Style, r.Sure = r.style(), r.sure
	if r.Style == Boxes {
		r.labels = labels{lineNumbers: r.lineNumbers}
	}
	// Words with labels are likely names, but a row of numbers may be anything.
	r.Sure = r.Sure || r.Style != Names && r.Names.Len() > 1 && !isNumber(r.Names.At(0)) && len(r.values) >= r.Names.Len()
	r.doubt = r.rule.doubt
	if r.rule.byPlace && (r.Style == Caffe || r.Style == Tabled) && r.holdSizes() {
		r.doubt = "the numbers beside the names look like sizes or corners of boxes; add a header that names the columns, such as: path width height label"
	}
	r.dropDoubtfulLabels()
	for _, warning := range []string{r.warning, r.rule.warning} {
		if warning != "" {
			r.Warnings = append(r.Warnings, warning)
		}
	}
	r.warnOfRows()
}

func (r *reader) dropDoubtfulLabels() {
	if r.doubt != "" {
		r.Warnings = append(r.Warnings, "No labels are read: "+r.doubt+".")
	}
	if r.doubt != "" || len(r.values) == 0 {
		r.values, r.ends = nil, nil
	}
}

func (r *reader) warnOfRows() {
	if r.skipped > 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("Skipped %s without an image's name. The first is line %d: %+q.",
			human.Count(r.skipped, "line"), r.firstSkipped.number, human.Clip(r.firstSkipped.text, 60)))
	}
	if r.unlabelled > 0 && (r.values != nil || slices.ContainsFunc(r.notes, func(n labelNote) bool { return n.fault != "" })) {
		r.Warnings = append(r.Warnings, fmt.Sprintf("No label could be read for %s. The first is line %d: %+q.",
			human.Count(r.unlabelled, "image"), r.firstUnlabelled.number, human.Clip(r.firstUnlabelled.text, 60)))
	}
	if r.repeated > r.Names.Len()/4 && r.CountBoxes(nil) == 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The name of the row before is repeated in %s, and each counts as a sample. "+
			"If there is a row for each box, head its corners xmin, ymin, xmax and ymax.", human.Count(r.repeated, "row")))
	}
}

// style goes by the numbers, so that a header or another separator does not change it.
func (r *reader) style() string {
	faces, offsets, boxes, large := true, false, true, false
	for i := range r.Names.Len() {
		label := r.Label(i)
		// 1 is a face, 0 background, -1 a part of a face and, in ports, -2 a face with landmarks.
		faces = faces && len(label) > 0 && slices.Contains([]float64{1, 0, -1, -2}, label[0])
		offsets = offsets || len(label) >= 5 && slices.ContainsFunc(label[1:], func(v float64) bool { return v != float64(int(v)) })
		boxes = boxes && len(label)%4 == 0
		large = large || len(label) >= 4 && min(label[2], label[3]) > 1
	}
	switch first := r.nameColumn == 0 && r.lead == 0; {
	case first && faces && (offsets || mtcnnFolder.MatchString(r.Names.At(0))):
		return MTCNN
	case first && boxes && large && r.header == nil:
		return Boxes
	case r.header == nil && (r.nameColumn == lastColumn || r.lead > 1):
		return MXNet
	case r.separator != "" && (r.separator != "\t" || r.header != nil):
		return Tabled
	case len(r.values) > 0:
		return Caffe
	}
	return Names
}

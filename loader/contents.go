package loader

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
)

// Contents is what a data set holds, counted exactly. As JSON it is the output of `iobound inspect`.
type Contents struct {
	// The first five are as in Info.
	Kind   string   `json:"kind"`
	Layout string   `json:"layout"`
	Paths  []string `json:"paths"`
	Set    string   `json:"set,omitempty"`
	Root   string   `json:"root,omitempty"`
	Images int      `json:"images"`
	// ImagesPerSample and Understood are as in Info. Images counts samples.
	ImagesPerSample float64 `json:"images_per_sample,omitempty"`
	Understood      string  `json:"understood,omitempty"`
	// Sets counts the images of every split, where the format records splits.
	Sets map[string]int `json:"sets,omitempty"`
	// Classes is the number of different labels, where each image has just one.
	Classes int `json:"classes,omitempty"`
	// Boxes counts the objects of a data set for detection.
	Boxes int `json:"boxes,omitempty"`
	// Bytes is the split's size, if its images were found. If BytesEstimated is set, it comes from a sample of the files.
	Bytes          int64 `json:"bytes,omitempty"`
	BytesEstimated bool  `json:"bytes_estimated,omitempty"`
	// Shape is the channels, height and width of raw pixels.
	Shape [3]int `json:"shape,omitzero"`
	// Skipped counts what a folder holds beside images.
	Skipped  int      `json:"skipped,omitempty"`
	First    Entry    `json:"first"`
	Last     Entry    `json:"last"`
	Warnings []string `json:"warnings"`
}

// Entry is an image's name and label as the data set stores them.
type Entry struct {
	Name  string    `json:"name"`
	Label []float64 `json:"label"`
}

// MarshalJSON writes null for a label that is not finite, which JSON has no number for.
func (e Entry) MarshalJSON() ([]byte, error) {
	label := make([]any, len(e.Label))
	for i, value := range e.Label {
		if !math.IsNaN(value) && !math.IsInf(value, 0) {
			label[i] = value
		}
	}
	return json.Marshal(struct {
		Name  string `json:"name"`
		Label []any  `json:"label"`
	}{e.Name, label})
}

// Inspect counts what the data set holds. It reads the head of every record in a RecordIO
// file or a tar shard, and none of the images of an index or a folder.
func (d *Dataset) Inspect(ctx context.Context) (Contents, error) {
	c, err := d.source.Contents(ctx)
	if d.place.client != nil {
		restoreURLsInContents(&c)
	}
	return Contents{
		Kind:            d.info.Kind,
		Layout:          d.info.Layout,
		Paths:           d.info.Paths,
		Set:             d.info.Set,
		Root:            d.info.Root,
		Images:          c.Images,
		ImagesPerSample: cmp.Or(c.ImagesPerSample, d.info.ImagesPerSample),
		Understood:      d.info.Understood,
		Sets:            c.Sets,
		Classes:         c.Classes,
		Boxes:           c.Boxes,
		Bytes:           c.Bytes,
		BytesEstimated:  c.BytesEstimated,
		Shape:           c.Shape,
		Skipped:         c.Skipped,
		First:           Entry(c.First),
		Last:            Entry(c.Last),
		// An empty list, unlike nil, is [] in JSON.
		Warnings: append([]string{}, slices.Concat(d.info.Warnings, c.Warnings)...),
	}, cmp.Or(d.Err(), err)
}

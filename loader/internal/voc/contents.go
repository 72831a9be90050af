package voc

import (
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/list"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxAnnotationBytes is far above an image's objects.
const maxAnnotationBytes = 4 << 20

// countSets counts the images of the standard sets that can be read.
func countSets(ctx context.Context, r format.Request, d Devkit) map[string]int {
	r.Info = &format.Info{} // the warnings are about sets that were not opened
	counts := map[string]int{}
	for _, set := range standardSets {
		for _, path := range d.SetFiles(set) {
			rows, err := list.Read(ctx, &r, path, "")
			if err == nil {
				counts[set] += rows.Names.Len()
			}
		}
	}
	return counts
}

// countObjects adds the boxes and classes of the annotations that exist. Test sets come without any.
func countObjects(ctx context.Context, s store.Store, chain index.Chain, c *format.Contents) error {
	years := map[*index.Index]string{}
	for _, x := range chain {
		years[x] = yearOf(ctx, s, x.File)
	}
	var mu sync.Mutex
	var unreadable []string
	classes := map[string]bool{}
	err := store.Parallel(ctx, s, chain.Units(), func(unit int) {
		x, i := chain.Find(unit)
		path := filepath.Join(years[x], "Annotations", x.Name(i)+".xml")
		if !store.Exists(ctx, s, path) {
			return
		}
		objects, err := readObjects(ctx, s, path)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			unreadable = append(unreadable, err.Error())
		}
		c.Boxes += len(objects)
		for _, name := range objects {
			classes[strings.TrimSpace(name)] = true
		}
	})
	c.Classes = len(classes)
	if unreadable != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("Could not read %s, such as %s.", human.Count(len(unreadable), "annotation"), slices.Min(unreadable)))
	}
	return err
}

// readObjects returns the class of each object in an annotation, up to any error.
func readObjects(ctx context.Context, s store.Store, path string) ([]string, error) {
	var annotation struct {
		Objects []string `xml:"object>name"`
	}
	err := store.Parse(ctx, s, path, func(file *io.SectionReader) error {
		decoder := xml.NewDecoder(io.LimitReader(file, maxAnnotationBytes))
		// Names are only told apart, so their encoding does not matter.
		decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
		return decoder.Decode(&annotation)
	})
	return annotation.Objects, err
}

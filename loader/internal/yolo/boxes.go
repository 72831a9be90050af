package yolo

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxLabelBytes is far above the outlines of an image's objects.
const maxLabelBytes = 16 << 20

// labelPath is Ultralytics' rule: the last folder images becomes labels, and the ending .txt.
func labelPath(image string) string {
	if at := strings.LastIndex("/"+image, "/images/"); at >= 0 {
		image = image[:at] + "labels/" + image[at+len("images/"):]
	}
	return strings.TrimSuffix(image, filepath.Ext(image)) + ".txt"
}

// countBoxes reads the images' label files. An image without one is background.
func countBoxes(ctx context.Context, s store.Store, chain index.Chain, c *format.Contents) error {
	var mu sync.Mutex
	var unreadable []string
	labelled := 0
	err := store.Parallel(ctx, s, chain.Units(), func(unit int) {
		path := labelPath(chain.Path(unit))
		if !store.Exists(ctx, s, path) {
			return
		}
		boxes := 0
		err := store.Parse(ctx, s, path, func(file *io.SectionReader) (err error) {
			boxes, err = readBoxes(file, file.Size())
			return err
		})
		mu.Lock()
		defer mu.Unlock()
		labelled++
		c.Boxes += boxes
		if err != nil {
			unreadable = append(unreadable, err.Error())
		}
	})
	if labelled == 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("No image has a label file, such as %s.", labelPath(chain.Path(0))))
	}
	if unreadable != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("Could not read %s, such as %s. Ultralytics leaves out their images.",
			human.Count(len(unreadable), "label file"), slices.Min(unreadable)))
	}
	return err
}

// readBoxes counts a label file's objects. Equal lines count once, as in training.
func readBoxes(from io.Reader, size int64) (int, error) {
	if size > maxLabelBytes {
		return 0, fmt.Errorf("it has %s, far more than an image's objects take", human.Bytes(size))
	}
	seen := map[string]bool{}
	lines := textfile.NewLines(from)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if len(words) == 0 {
			continue
		}
		if len(words) < 5 || slices.ContainsFunc(words, isNoNumber) {
			return 0, fmt.Errorf("line %d is not a class and at least four numbers", lines.Number)
		}
		seen[strings.Join(words, " ")] = true
	}
	return len(seen), lines.Err()
}

func isNoNumber(word string) bool {
	_, err := strconv.ParseFloat(word, 64)
	return err != nil
}

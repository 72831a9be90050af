package dataset

import (
	"fmt"
	"math"
	"strings"

	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/internal/codec"
)

// output is where packed images go. Nothing has its name before Commit.
type output interface {
	Write(im2rec.Record) error
	Size() int64
	Commit(replace bool) error
	Discard()
}

// createOutput also returns the paths that it will write. If keepNames is set, a folder's images keep the paths that they have.
func createOutput(path string, options PackOptions, keepNames bool) (output, []string, error) {
	if options.To == "folder" {
		writer, err := imagefolder.Create(path)
		return folderOutput{writer, keepNames}, []string{path}, err
	}
	writer, err := im2rec.Create(path)
	return writer, im2rec.Paths(path), err
}

type folderOutput struct {
	*imagefolder.Writer
	keepNames bool
}

func (f folderOutput) Write(r im2rec.Record) (err error) {
	name := r.Name
	if !f.keepNames {
		if name, err = nameInClassFolder(r); err != nil {
			return err
		}
	}
	return f.Writer.Write(name, r.Payload)
}

func (f folderOutput) Commit(bool) error { return f.Writer.Commit() }

// nameInClassFolder pads the numbers, so that ImageFolder sorts the classes as their labels.
func nameInClassFolder(r im2rec.Record) (string, error) {
	name := fmt.Sprintf("%09d.%s", r.ID, strings.ToLower(codec.Sniff(r.Payload)))
	if len(r.Label) == 0 {
		return name, nil
	}
	if !isClass(r.Label) {
		return "", &imagefolder.NameError{Name: r.Name, Reason: noClass(r.Label)}
	}
	return fmt.Sprintf("%08d/%s", int(r.Label[0]), name), nil
}

// isClass reports whether a label can be a folder's name.
func isClass(label []float64) bool {
	const classes = 1e8
	return len(label) == 1 && label[0] == math.Trunc(label[0]) && label[0] >= 0 && label[0] < classes
}

func noClass(label []float64) string {
	return fmt.Sprintf("has the label %v, which is no class for a folder; pack to RecordIO", label)
}

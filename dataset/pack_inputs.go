package dataset

import (
	"context"

	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/loader"
)

// keepInputs refuses to pack a data set over its own files. A folder must be new, and so holds none.
func keepInputs(ctx context.Context, data *loader.Dataset, path string, options PackOptions) error {
	if options.To == "folder" {
		return nil
	}
	var outputs []overwrite.Output
	for _, file := range im2rec.Paths(path) {
		outputs = append(outputs, overwrite.Output{Flag: "packing to " + path, Path: file})
	}
	planned, err := overwrite.Plan(outputs...)
	if err != nil {
		return err
	}
	return planned.KeepData(ctx, "one of the files being packed", data)
}

package dataset

import (
	"context"

	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/webdataset"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/loader"
)

// keepInputs refuses to pack a data set over its own files.
func (p *packPlan) keepInputs(ctx context.Context, data *loader.Dataset) error {
	var planned overwrite.Outputs
	for _, files := range p.replaceable() {
		var outputs []overwrite.Output
		for _, file := range files {
			outputs = append(outputs, overwrite.Output{Flag: "packing to " + p.path, Path: file})
		}
		some, err := overwrite.Plan(outputs...)
		if err != nil {
			return err
		}
		planned = append(planned, some...)
	}
	return planned.KeepData(ctx, "one of the files being packed", data)
}

// replaceable are the files that the pack may replace, in groups within which no two may be one file.
// A folder must be new, and so holds none.
func (p *packPlan) replaceable() (groups [][]string) {
	switch p.To {
	case toRecordIO:
		return [][]string{im2rec.Paths(p.path)}
	case toTar:
		names, _ := webdataset.ParseNames(p.path, p.limitsShards()) // Check has accepted it
		for _, path := range names.Existing() {
			groups = append(groups, []string{path})
		}
	}
	return groups
}

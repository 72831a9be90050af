package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/loader"
)

// recordIOLeavesOut are the kinds of data set that RecordIO takes without their boxes, with what is then missing.
var recordIOLeavesOut = map[string]string{
	"voc":    "the annotations",
	"coco":   "the annotations",
	"roidb":  "the boxes",
	"imdb":   "the boxes",
	"list":   "the boxes",
	"folder": "the files of boxes",
	"tar":    "members other than images and their labels",
}

var errSeveralImages = errors.New("a sample has several images, such as a mask, and a RecordIO record holds one; " +
	"pack --to folder or --to tar, or add --samples files to make a record of each image")

// packPlan is what is settled about a pack before any image is read.
type packPlan struct {
	PackOptions
	path   string
	source loader.Info
	labels labelCheck
	// hasOthers is set if samples have further images, and keepsPaths if a folder's files keep the paths that they have.
	hasOthers, keepsPaths bool
}

func planPack(ctx context.Context, data *loader.Dataset, path string, options PackOptions) (*packPlan, error) {
	if err := options.Check(path); err != nil {
		return nil, err
	}
	p := &packPlan{PackOptions: options.at(path), path: path, source: data.Info()}
	p.hasOthers = p.source.ImagesPerSample > 1
	p.labels = labelCheck{to: p.To, canKeepPaths: p.hasFiles()}
	if err := p.checkLosses(); err != nil {
		return nil, err
	}
	if err := p.keepInputs(ctx, data); err != nil {
		return nil, err
	}
	var err error
	if p.keepsPaths, err = p.choosePaths(ctx, data); err != nil {
		return nil, err
	}
	// Files that keep their paths are copied without any label.
	if p.keepsPaths {
		return p, nil
	}
	if err := p.labels.addAll(ctx, data); err != nil {
		return nil, err
	}
	const corners = 4
	if p.source.HasBoxes && p.Resize > 0 && p.labels.longest >= corners {
		return nil, fmt.Errorf("%s has boxes in its labels, which would not fit the resized images; leave --resize out", p.labels.labelled)
	}
	return p, nil
}

// hasFiles reports whether each image has a path of its own.
func (p *packPlan) hasFiles() bool { return !p.source.Packed && !p.source.InMemory }

// checkLosses refuses to leave masks or boxes behind.
func (p *packPlan) checkLosses() error {
	name := strings.Join(p.source.Paths, ", ")
	mayDropBoxes := p.DropBoxes || p.To == toRecordIO && recordIOLeavesOut[p.source.Kind] != ""
	switch {
	case p.source.HasBoxes && !mayDropBoxes:
		return fmt.Errorf("%s has boxes, which pack cannot write; for the images alone, add --drop-boxes, "+
			"and after --resize scale any boxes in pixels yourself", name)
	case p.hasOthers && p.To == toRecordIO:
		return fmt.Errorf("%s: %w", name, errSeveralImages)
	}
	return nil
}

// choosePaths keeps a folder's paths where that is asked for, where they give the same classes, and where there are none.
func (p *packPlan) choosePaths(ctx context.Context, data *loader.Dataset) (keep bool, err error) {
	switch {
	case p.KeepPaths && !p.hasFiles():
		return false, errors.New("--keep-paths is for images that are files of their own; leave it out")
	case p.To != toFolder || !p.hasFiles():
		return false, nil
	case p.source.LabelsInPaths:
		return true, nil
	}
	tops := topFolders{names: p.source.ClassNames}
	for sample := range data.Labels() {
		name := sample.StoredName()
		if local := name == "" || filepath.IsLocal(name); !local || ctx.Err() != nil {
			if p.KeepPaths {
				err = imagefolder.Outside(name)
			}
			return false, cmp.Or(ctx.Err(), err)
		}
		tops.add(sample)
	}
	// The paths below several folders may be alike, and masks may lie in none of the images' folders.
	oneRoot := p.source.Root != "" && !strings.Contains(p.source.Root, ";")
	return p.KeepPaths || oneRoot && !p.hasOthers && tops.giveTheLabels(), nil
}

// shuffles is the default for data that training reads at random. That may be sorted by class, and its pack would give batches of one.
func (p *packPlan) shuffles() bool {
	mayBeSorted := !p.source.Packed || p.source.Order == "shuffle" && !p.source.FixedShards
	return p.Order == "shuffle" || p.Order == "" && mayBeSorted
}

// warnings say what the data set has and the output lacks.
func (p *packPlan) warnings() []string {
	warnings := p.labels.warnings()
	if p.shuffles() && p.source.Streams && p.To != toFolder {
		warnings = append(warnings,
			"These files can only be read in long runs, so only the runs are shuffled. To shuffle the images, pack the output again.")
	}
	if !p.source.HasBoxes && p.source.Kind != toTar {
		return warnings
	}
	lost := "Not packed: " + cmp.Or(recordIOLeavesOut[p.source.Kind], "the boxes") + "."
	if p.To == toRecordIO {
		lost += " The .lst has each image's name."
	}
	if p.source.HasBoxes && p.Resize > 0 {
		lost += " Boxes in pixels, and masks in other files, do not fit the resized images."
	}
	return append(warnings, lost)
}

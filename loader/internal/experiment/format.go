// Package experiment is the format of Deformable-ConvNets' YAML files. An experiment names a data set
// of another format, and says how its images are scaled.
package experiment

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/internal/dcn"
	"github.com/iobound/iobound/loader/internal/coco"
	"github.com/iobound/iobound/loader/internal/folder"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/voc"
)

// repositoryDepth is how far below the repository's top an experiment may lie: experiments/rfcn/cfgs, and one more.
const repositoryDepth = 4

// Format is the data set of one experiment.
type Format struct{}

// Traits implements format.Format.
func (Format) Traits() format.Traits { return format.Traits{Name: "experiment", Single: true} }

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	text, isText := c.Text()
	return format.Possible.If(isText && dcn.Is(c.Path, text))
}

// Open implements format.Format. Info.Kind becomes that of the data set which the experiment names.
func (Format) Open(ctx context.Context, r *format.Request, paths []string) (format.Source, error) {
	path := paths[0]
	var e *dcn.Experiment
	err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) (err error) {
		e, err = dcn.Read(file, r.Budget.Limits)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Info.Set = imageSets(e, r.Info.Set)
	source, err := openSets(ctx, r, path, e)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if e.Unapplied != nil {
		r.Info.Warnf("Not applied from the experiment: %s.", format.Listed(e.Unapplied))
	}
	r.Info.Layout += " of a Deformable-ConvNets experiment"
	r.Info.Recipe = "detect"
	r.Info.HasBoxes = true
	r.Info.Scale = e.Scale
	r.Info.Flip = e.Flip
	return source, nil
}

// imageSets turns the user's set into the experiment's own, joined by "+".
func imageSets(e *dcn.Experiment, set string) string {
	switch set {
	case "", "train":
		return e.Set
	case "val", "test":
		return cmp.Or(e.TestSet, set)
	case "all":
		return strings.TrimSuffix(e.Set+"+"+e.TestSet, "+")
	}
	return set
}

func openSets(ctx context.Context, r *format.Request, path string, e *dcn.Experiment) (format.Source, error) {
	root, err := findDatasetPath(ctx, r, path, e.Path)
	if err != nil {
		return nil, err
	}
	// The option led to the data set's folder, and says nothing about the images within it.
	r.Options.Root = ""
	switch strings.ToLower(e.Dataset) {
	case "pascalvoc":
		return openVOC(ctx, r, root)
	case "coco":
		return openCOCO(ctx, r, root)
	case "cityscape":
		return openCityscapes(ctx, r, root)
	}
	return nil, fmt.Errorf("dataset.dataset is %+q, and iobound knows PascalVOC, coco and CityScape; give the data set itself", e.Dataset)
}

func openVOC(ctx context.Context, r *format.Request, root string) (format.Source, error) {
	if len(voc.ReadDevkit(ctx, r.Store, root)) == 0 {
		return nil, fmt.Errorf("%s holds no VOC*/ImageSets; give the devkit with --root", root)
	}
	return r.OpenAs(ctx, voc.Format{}, []string{root})
}

func openCOCO(ctx context.Context, r *format.Request, root string) (format.Source, error) {
	paths, err := setPaths(ctx, r, func(set string) string {
		prefix := "instances_"
		if strings.Contains(set, "test") {
			prefix = "image_info_"
		}
		return filepath.Join(root, "annotations", prefix+set+".json")
	})
	if err != nil {
		return nil, err
	}
	return r.OpenAs(ctx, coco.Format{}, paths)
}

func openCityscapes(ctx context.Context, r *format.Request, root string) (format.Source, error) {
	paths, err := setPaths(ctx, r, func(set string) string {
		return filepath.Join(root, strings.Replace(set, "_", "/", 1))
	})
	if err != nil {
		return nil, err
	}
	r.Info.Root = root
	// The folders are the sets, so none is chosen within them.
	sets := r.Info.Set
	r.Info.Set = "all"
	source, err := r.OpenAs(ctx, folder.Format{}, paths)
	r.Info.Set = sets
	return source, err
}

// setPaths returns the path of each of the sets, all of which must exist.
func setPaths(ctx context.Context, r *format.Request, pathOf func(set string) string) ([]string, error) {
	var paths []string
	for set := range strings.SplitSeq(r.Info.Set, "+") {
		path := pathOf(set)
		if !store.Exists(ctx, r.Store, path) {
			return nil, fmt.Errorf("%s is not there; check dataset.image_set, or name another set with --set", path)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

// findDatasetPath takes Options.Root for the repository's top, a folder on the way, or the data set's own.
func findDatasetPath(ctx context.Context, r *format.Request, path, recorded string) (string, error) {
	recorded = filepath.Clean(strings.ReplaceAll(recorded, `\`, "/"))
	root := r.Options.Root
	bases := append(index.Around(path, repositoryDepth), ".")
	var candidates []string
	if root != "" {
		bases = []string{root}
	} else if filepath.IsAbs(recorded) {
		candidates = append(candidates, recorded)
	}
	for tail := strings.Split(strings.TrimPrefix(recorded, "/"), "/"); len(tail) > 0; tail = tail[1:] {
		for _, base := range bases {
			candidates = append(candidates, filepath.Join(base, filepath.Join(tail...)))
		}
	}
	if root != "" {
		candidates = append(candidates, root)
	}
	for _, candidate := range candidates {
		if store.IsFolder(ctx, r.Store, candidate) {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("its dataset_path %s was not found; give that folder with --root. These were tried: %s", recorded, format.Listed(candidates))
}

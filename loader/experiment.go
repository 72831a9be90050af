package loader

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/dcn"
)

// repositoryDepth is how far below the repository's top an experiment may lie: experiments/rfcn/cfgs, and one more.
const repositoryDepth = 4

// openExperiment opens the image sets that the YAML of Deformable-ConvNets names.
func (o *opener) openExperiment(path string) (format, error) {
	e, err := dcn.ReadFile(path, o.budget.Limits)
	if err != nil {
		return nil, err
	}
	switch o.info.Set {
	case "", "train":
		o.info.Set = e.Set
	case "val", "test":
		o.info.Set = cmp.Or(e.TestSet, o.info.Set)
	case "all":
		o.info.Set = strings.TrimSuffix(e.Set+"+"+e.TestSet, "+")
	}
	opened, err := o.openExperimentSets(path, e)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if e.Unapplied != nil {
		o.info.warn("Not applied from the experiment: %s.", listed(e.Unapplied))
	}
	o.info.Layout += " of a Deformable-ConvNets experiment"
	o.info.Recipe, o.info.Scale, o.info.Flip = "detect", e.Scale, e.Flip
	return opened, nil
}

func (o *opener) openExperimentSets(path string, e *dcn.Experiment) (format, error) {
	folder, err := o.findDatasetPath(path, e.Path)
	if err != nil {
		return nil, err
	}
	o.Root = ""
	sets := strings.Split(o.info.Set, "+")
	switch strings.ToLower(e.Dataset) {
	case "pascalvoc":
		if newDevkit([]string{folder}).years == nil {
			return nil, fmt.Errorf("%s holds no VOC*/ImageSets; give the devkit with --root", folder)
		}
		return o.openVOC([]string{folder})
	case "coco":
		for i, set := range sets {
			prefix := "instances_"
			if strings.Contains(set, "test") {
				prefix = "image_info_"
			}
			sets[i] = filepath.Join(folder, "annotations", prefix+set+".json")
		}
		return opening(sets, o.openCOCO)
	case "cityscape":
		for i, set := range sets {
			sets[i] = filepath.Join(folder, strings.Replace(set, "_", "/", 1))
		}
		// The folders are the sets, so none is chosen within them.
		defer func(set string) { o.info.Set = set }(o.info.Set)
		o.info.Kind, o.info.Set, o.info.Root = kindFolder, "all", folder
		return opening(sets, o.openFolders)
	}
	return nil, fmt.Errorf("dataset.dataset is %+q, and iobound knows PascalVOC, coco and CityScape; give the data set itself", e.Dataset)
}

func opening(paths []string, open func([]string) (format, error)) (format, error) {
	for _, path := range paths {
		if !exists(path) {
			return nil, fmt.Errorf("%s is not there; check dataset.image_set, or name another set with --set", path)
		}
	}
	return open(paths)
}

// findDatasetPath takes a typed root for the repository's top, a folder on the way, or the data set's own.
func (o *opener) findDatasetPath(path, recorded string) (string, error) {
	recorded = filepath.Clean(strings.ReplaceAll(recorded, `\`, "/"))
	bases, tried := append(around(path, repositoryDepth), "."), []string{}
	if o.Root != "" {
		bases = []string{o.Root}
	} else if filepath.IsAbs(recorded) {
		tried = append(tried, recorded)
	}
	for tail := strings.Split(strings.TrimPrefix(recorded, "/"), "/"); len(tail) > 0; tail = tail[1:] {
		for _, base := range bases {
			tried = append(tried, filepath.Join(base, filepath.Join(tail...)))
		}
	}
	if o.Root != "" {
		tried = append(tried, o.Root)
	}
	if at := slices.IndexFunc(tried, isFolder); at >= 0 {
		return tried[at], nil
	}
	return "", fmt.Errorf("its dataset_path %s was not found; give that folder with --root. These were tried: %s", recorded, listed(tried))
}

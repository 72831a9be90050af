package loader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/internal/limit"
)

const (
	kindRecordIO = "recordio"
	kindFolder   = "folder"
	kindIMDB     = "imdb"
	kindList     = "list"
	kindVOC      = "voc"
	kindCOCO     = "coco"
	kindROIDB    = "roidb"
	kindTar      = "tar"
	// kindExperiment becomes the kind of the data that it names.
	kindExperiment = "experiment"

	// parallelIO is how many requests are in flight while listing, sampling and counting.
	// Network storage needs many to hide its latency.
	parallelIO = 32
)

// opener is the state of one call of Open.
type opener struct {
	Options
	ctx    context.Context
	budget *limit.Budget
	info   *Info
	// listed holds the folders that were read to tell their kind.
	listed map[string]*listing
}

// Open opens the data set at the paths, telling its kind from the content. Several paths of one
// kind count as one data set, and so do paths joined by ";", globs, and ranges such as {000..127}.
func Open(ctx context.Context, paths []string, options Options) (*Dataset, error) {
	if options.MaxRecordBytes < 0 || options.MaxInflatedBytes < 0 || options.MaxNesting < 0 {
		return nil, errors.New("a limit cannot be below 0")
	}
	d := &Dataset{info: Info{Paths: splitPaths(paths), Set: options.Set, Order: "shuffle"}, readers: &sync.Map{}}
	limits := limit.Limits{RecordBytes: options.MaxRecordBytes, InflatedBytes: options.MaxInflatedBytes, Nesting: options.MaxNesting}
	o := &opener{Options: options, ctx: ctx, budget: &limit.Budget{Limits: limits.Complete()}, info: &d.info, listed: map[string]*listing{}}
	members, err := o.findMembers()
	if err != nil {
		return nil, err
	}
	if options.Index != "" && (d.info.Kind != kindRecordIO || len(members) != 1) {
		return nil, fmt.Errorf("the index %s needs a single RecordIO file; of several, each .idx is found beside its file", options.Index)
	}
	if options.Root != "" && slices.Contains([]string{kindRecordIO, kindFolder, kindTar}, d.info.Kind) {
		d.info.warn("--root is not used: this data set holds its images itself.")
	}
	if options.Column != "" && d.info.Kind != kindList {
		d.info.warn("--column is not used: this data set is no table.")
	}
	if d.format, err = o.open(members); err != nil {
		return nil, err
	}
	return d, nil
}

func (o *opener) open(members []string) (format, error) {
	switch o.info.Kind {
	case kindRecordIO:
		return o.openRecordIO(members)
	case kindIMDB:
		return o.openIMDB(members[0])
	case kindExperiment:
		return o.openExperiment(members[0])
	case kindVOC:
		return o.openVOC(members)
	case kindFolder:
		return o.openFolders(members)
	case kindList:
		return o.openLists(members)
	}
	members, err := chooseSplit(members, o.info)
	if err != nil {
		return nil, err
	}
	switch o.info.Kind {
	case kindTar:
		return o.openTar(members)
	case kindCOCO:
		return o.openCOCO(members)
	}
	return o.openROIDB(members)
}

// findMembers sets the kind, and returns what to open for it.
func (o *opener) findMembers() (members []string, err error) {
	paths, err := expand(o.info.Paths)
	if err != nil {
		return nil, err
	}
	found := make([]detected, len(paths))
	if err := inParallel(o.ctx, len(paths), func(i int) { found[i] = detect(paths[i], o.Set) }); err != nil {
		return nil, err
	}
	for i, one := range found {
		if one.err != nil {
			return nil, one.err
		}
		if i > 0 && (one.kind != o.info.Kind || one.kind == kindIMDB || one.kind == kindExperiment) {
			return nil, fmt.Errorf("%s (%s) and %s (%s) cannot be read as one data set: give one at a time", paths[0], o.info.Kind, paths[i], one.kind)
		}
		o.info.Kind, o.listed[asFolder(paths[i])] = one.kind, one.listing
		members, o.info.Warnings = append(members, one.members...), append(o.info.Warnings, one.warnings...)
		for path, reason := range one.leftOut {
			o.info.leaveOut(path, reason)
		}
	}
	return members, nil
}

// inParallel does work that waits for storage.
func inParallel(ctx context.Context, count int, do func(i int)) error {
	var group errgroup.Group
	group.SetLimit(parallelIO)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		group.Go(func() error { do(i); return nil })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

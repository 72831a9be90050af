package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/iobound/iobound/loader/internal/foreign"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// Table is the known formats, in the order in which they are asked.
type Table []Format

func (t Table) ownsEnding(ending string) bool {
	return slices.ContainsFunc(t, func(f Format) bool { return slices.Contains(f.Traits().Endings, ending) })
}

// detection is one path's format, and what to open for it.
type detection struct {
	Found
	format  Format
	listing *listing.Folder
}

// Detect finds the one format of all the paths, and returns what to open for it.
func (r *Request) Detect(ctx context.Context, paths []string) (f Format, members []string, err error) {
	detections := make([]detection, len(paths))
	failures := make([]error, len(paths))
	err = store.Parallel(ctx, r.Store, len(paths), func(i int) {
		detections[i], failures[i] = r.detectPath(ctx, paths[i])
	})
	if err != nil {
		return nil, nil, err
	}
	f = detections[0].format
	for i, d := range detections {
		if failures[i] != nil {
			return nil, nil, failures[i]
		}
		if i > 0 && (d.format != f || f.Traits().Single) {
			return nil, nil, fmt.Errorf("%s (%s) and %s (%s) cannot be read as one data set: give one at a time",
				paths[0], f.Traits().Name, paths[i], d.format.Traits().Name)
		}
		members = append(members, d.Members...)
		r.Listings[store.AsFolder(paths[i])] = d.listing
		r.Info.Warnings = append(r.Info.Warnings, d.Warnings...)
		for path, reason := range d.LeftOut {
			r.Info.LeaveOut(path, reason)
		}
	}
	return f, members, nil
}

func (r *Request) detectPath(ctx context.Context, path string) (detection, error) {
	entry, err := r.Store.Stat(ctx, path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return detection{}, fmt.Errorf("%s: no such file or folder; check the path", path)
	case err != nil:
		return detection{}, err
	case entry.IsFolder:
		return r.detectFolder(ctx, path)
	}
	f, _, err := r.DetectFile(ctx, path)
	return detection{format: f, Found: Found{Members: []string{path}}}, err
}

// DetectFile returns the format that fits a file best, with what was read of the file, which is
// closed again. If no format fits, the error says what the file is instead.
func (r *Request) DetectFile(ctx context.Context, path string) (Format, *Candidate, error) {
	file, err := r.Store.Open(ctx, path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	c, err := r.newCandidate(ctx, path, file)
	if err != nil {
		return nil, nil, err
	}
	if name := foreign.Name(foreign.File{Path: path, Head: c.Head, Size: c.Size}); name != "" {
		return nil, nil, refusal{path: path, name: name}
	}
	var best Format
	bestMatch := NoMatch
	for _, f := range r.Formats {
		match := f.Detect(ctx, c)
		if match == Certain {
			return f, c, nil
		}
		if match > bestMatch {
			best, bestMatch = f, match
		}
	}
	if best == nil {
		err := fmt.Errorf("%s: %s", path, r.Formats.whyUnknown(c))
		if c.Size == 0 && (c.Ending == ".rec" || listing.IsArchive(path)) {
			err = Incomplete(err)
		}
		return nil, nil, err
	}
	return best, c, nil
}

// detectFolder gives the folder to the first format that takes it.
func (r *Request) detectFolder(ctx context.Context, path string) (detection, error) {
	top := listing.Read(ctx, r.Store, store.AsFolder(path))
	if top.Err != nil {
		return detection{}, Incomplete(top.Err)
	}
	if err := r.refuseShards(ctx, path, top); err != nil {
		return detection{}, err
	}
	var warnings []string
	for _, f := range r.Formats {
		detector, ok := f.(FolderDetector)
		if !ok {
			continue
		}
		found, err := detector.DetectFolder(ctx, r, path, top)
		if err != nil {
			return detection{}, err
		}
		warnings = append(warnings, found.Warnings...)
		if len(found.Members) > 0 {
			found.Warnings = warnings
			return detection{Found: found, format: f, listing: top}, nil
		}
	}
	return detection{}, fmt.Errorf("%s: %s", path, NotADataSet)
}

package recordio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/listing"
)

const (
	// resyncBytes is how far into a .rec with a damaged start the first whole record may lie.
	resyncBytes = 16 << 20
	// maxOtherFiles ends the search for RecordIO under other names, which among a million label files would take minutes.
	maxOtherFiles = 1000
)

// neverRecords are the endings of files that are not opened in that search.
var neverRecords = []string{".idx", ".lst", ".txt", ".json", ".xml"}

// Detect implements format.Format.
func (Format) Detect(_ context.Context, c *format.Candidate) format.Match {
	if IsStart(c.Head) {
		return format.Certain
	}
	named := c.Ending == ".rec" || strings.Contains(filepath.Base(c.Path), ".rec.part")
	return format.Likely.If(named && (isCutStart(c.Head) || holdsRecord(c)))
}

// isCutStart reports whether a file ends within the header of its first frame.
func isCutStart(head []byte) bool {
	return len(head) > 0 && len(head) < FrameBytes && strings.HasPrefix(magic, string(head[:min(len(head), len(magic))]))
}

func holdsRecord(c *format.Candidate) bool {
	end := min(c.Size, resyncBytes)
	at, err := File{ReaderAt: c.File, Size: c.Size}.Sync(0, end, make([]byte, syncBytes))
	return err == nil && at < end
}

// DetectFolder implements format.FolderDetector. It takes a folder with any RecordIO file at its top.
func (Format) DetectFolder(ctx context.Context, r *format.Request, path string, top *listing.Folder) (format.Found, error) {
	found := findRecordFiles(ctx, r, path, top)
	var reasons []string
	for _, member := range slices.Sorted(maps.Keys(found.LeftOut)) {
		reasons = append(reasons, found.LeftOut[member].Error())
	}
	mayHoldImages := top.Images.Len()+len(top.Children)+len(top.Links) > 0
	if len(reasons) > 0 {
		if len(found.Members) == 0 && !mayHoldImages {
			return format.Found{}, found.LeftOut[slices.Min(slices.Collect(maps.Keys(found.LeftOut)))]
		}
		found.Warnings = append(found.Warnings, fmt.Sprintf("Left out %s.", format.Listed(reasons)))
	}
	if len(found.Members) > 0 && mayHoldImages {
		found.Warnings = append(found.Warnings, path+" holds RecordIO files, so only those are read. To measure images in it, name their folder.")
	}
	return found, nil
}

// findRecordFiles goes by content. A file that is named .rec and is something else is left out, with the reason.
func findRecordFiles(ctx context.Context, r *format.Request, folder string, top *listing.Folder) format.Found {
	found := format.Found{LeftOut: map[string]error{}}
	otherFiles := 0
	for i := range top.Others.Len() {
		name := top.Others.At(i)
		ending := strings.ToLower(filepath.Ext(name))
		if slices.Contains(neverRecords, ending) || listing.IsArchive(name) {
			continue
		}
		if otherFiles >= maxOtherFiles && !strings.Contains(strings.ToLower(name), ".rec") {
			continue
		}
		path := filepath.Join(folder, name)
		f, _, err := r.DetectFile(ctx, path)
		switch {
		case f == Format{}:
			found.Members = append(found.Members, path)
		case ending != ".rec":
			otherFiles++
		case err != nil:
			found.LeftOut[path] = err
		default:
			found.LeftOut[path] = errors.New(path + ": not a RecordIO file; give it alone")
		}
	}
	return found
}

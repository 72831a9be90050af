// Package format is the contract between package loader and the formats of data set. A format
// implements Format to recognise and open its files, and Source and Cursor to read them.
package format

import (
	"context"

	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// Format is one kind of data set.
type Format interface {
	Traits() Traits
	// Detect says how well a file fits the format.
	Detect(ctx context.Context, c *Candidate) Match
	// Open opens the paths as one data set, and describes it in r.Info. The files that it leaves
	// open are closed with the store, also after an error.
	Open(ctx context.Context, r *Request, paths []string) (Source, error)
}

// FolderDetector is a Format that a user may name by a folder.
type FolderDetector interface {
	// DetectFolder takes the folder by returning members. It must not change the request.
	DetectFolder(ctx context.Context, r *Request, path string, top *listing.Folder) (Found, error)
}

// Found is what a format found in a folder.
type Found struct {
	// Members are the paths to open: the folder itself, or files in it.
	Members []string
	// Warnings are shown even if another format takes the folder.
	Warnings []string
	// LeftOut has the files that should be members and cannot be read, each with the reason.
	LeftOut map[string]error
}

// Traits are what is known of a format before any file is opened.
type Traits struct {
	// Name becomes Info.Kind.
	Name string
	// Single is set if several files of the format cannot be read as one data set.
	Single bool
	// SplitByName is set if Options.Set chooses among the paths by their names, before Open is called.
	SplitByName bool
	// HoldsImages is set if the format has no use for Options.Root.
	HoldsImages bool
	// TakesIndex and TakesColumn are set if the format uses the option of that name.
	TakesIndex, TakesColumn bool
	// Endings are those of the format's files that must never be taken for a list or another text index.
	Endings []string
	// Hints say, by file ending, what to do with a file that belongs to the format and fits none.
	Hints map[string]string
}

// Source is an open data set: a run of units, any span of which can be read apart from the
// others. It is safe for concurrent use.
type Source interface {
	Units() int
	// NewCursor returns a cursor whose reads stop when the context ends.
	NewCursor(ctx context.Context, options store.ReadOptions) (Cursor, error)
	// Extents says where the units from first up to end are stored.
	Extents(first, end int) []Extent
	// Contents counts the data set exactly.
	Contents(ctx context.Context) (Contents, error)
	// Shard returns a rank's part, or ErrEmptyShard. It changes what differs in info, a copy of the whole's.
	Shard(ctx context.Context, rank Rank, info *Info) (Source, error)
}

// Counter is a Source whose units may hold any number of samples. In all others, a unit is one.
type Counter interface {
	// Count says how often a cursor's Next returns before io.EOF, for the units from first up to end.
	Count(ctx context.Context, first, end int) (int, error)
}

// Cursor reads the samples of a Source, for one goroutine.
type Cursor interface {
	// Select starts on the units from first up to end, which are within the source.
	Select(first, end int)
	// Next fills a sample that is empty but for its memory, or returns io.EOF after the span's last.
	// With any other error it sets the sample's Place, and reading can go on.
	Next(s *Sample) error
	// Close releases the cursor's own files and decompressors. It is the last call.
	Close() error
}

// Extent converts to loader.Extent, which documents the fields.
type Extent struct {
	Path           string
	Offset, Length int64
}

// Package store is where a data set's bytes come from. Formats reach their files only through a
// Store, so that each works on every kind of storage.
package store

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/iobound/iobound/internal/limit"
)

// ErrMissing is ReadFile's error for a file that does not exist.
var ErrMissing = errors.New("missing: there is no such file")

// Store holds the files of one data set. It is safe for concurrent use, and never writes.
type Store interface {
	// Stat follows links. Its error wraps fs.ErrNotExist if nothing is at the path.
	Stat(ctx context.Context, path string) (Entry, error)
	// List passes a folder's entries to visit, in any order. The path is empty or ends in a slash.
	List(ctx context.Context, folder string, visit func(name string, mode fs.FileMode)) error
	// Glob returns the sorted paths that match a shell pattern. A malformed pattern matches nothing.
	Glob(ctx context.Context, pattern string) []string
	// Resolve returns the absolute path, without links.
	Resolve(ctx context.Context, path string) string
	// Open opens a file for reads at any offset.
	Open(ctx context.Context, path string) (File, error)
	// ReadFile reads a whole image file into the buffer, which grows as needed, and returns the part
	// that holds it. Its errors leave out the path, since they are shown after the sample's name.
	ReadFile(ctx context.Context, path string, buffer *[]byte, limits limit.Limits, options ReadOptions) ([]byte, error)
	Traits() Traits
	// Close closes every file that is still open.
	Close() error
}

// File is an open file. It is safe for concurrent use, and Close may be called twice.
type File interface {
	Size() int64
	// ReadAt is as in io.ReaderAt. A cold read may use and grow scratch, which belongs to one goroutine.
	ReadAt(ctx context.Context, p []byte, offset int64, options ReadOptions, scratch *[]byte) (int, error)
	Close() error
}

// Entry describes a file or a folder.
type Entry struct {
	Size     int64
	IsFolder bool
}

// Traits are what differs between kinds of storage.
type Traits struct {
	// PageCache is set if the system keeps what was read, so that a second read is faster. Without one, each read is a slow request.
	PageCache bool
	// InFlight is how many requests to make at once while listing, sampling and counting.
	InFlight int
}

// ReadOptions are those of loader.ReadOptions.
type ReadOptions struct {
	Cold    bool
	Observe func(Access)
}

// Access converts to loader.Access, which documents the fields.
type Access struct {
	Open, Read time.Duration
	Bytes      int
	Evicted    bool
}

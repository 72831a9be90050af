package store

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/iobound/iobound/internal/address"
)

// Exists reports whether a file or a folder is at the path.
func Exists(ctx context.Context, s Store, path string) bool {
	_, err := s.Stat(ctx, path)
	return err == nil
}

// IsFolder reports whether the path is a folder, or a link to one. On an HTTP server, it reports whether it may be.
func IsFolder(ctx context.Context, s Store, path string) bool {
	if address.Is(path) {
		path = AsFolder(path) // which spares the request for a file of that name
	}
	entry, err := s.Stat(ctx, path)
	return err == nil && entry.IsFolder
}

// SizeOf returns a file's size, or zero if that cannot be found out.
func SizeOf(ctx context.Context, s Store, path string) int64 {
	entry, err := s.Stat(ctx, path)
	if err != nil {
		return 0
	}
	return entry.Size
}

// TotalSize adds up the sizes of count files. If the context ends, the sum is incomplete.
func TotalSize(ctx context.Context, s Store, count int, path func(i int) string) int64 {
	var total atomic.Int64
	_ = Parallel(ctx, s, count, func(i int) {
		total.Add(SizeOf(ctx, s, path(i)))
	})
	return total.Load()
}

// AsFolder returns the path in a form that a name can be appended to: empty, or with a final slash.
func AsFolder(path string) string {
	if path == "" || path == "." {
		return ""
	}
	return strings.TrimSuffix(path, "/") + "/"
}

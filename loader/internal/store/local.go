package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"weak"

	"github.com/iobound/iobound/internal/host"
)

const (
	// localInFlight is high because a mounted file system may be on the network.
	localInFlight = 32
	listBatch     = 1024
)

// Local is the store of mounted file systems. Its zero value is ready for use.
type Local struct {
	// direct is for ReadFile. An open file keeps its own.
	direct directSupport

	mu sync.Mutex
	// open has weak pointers, so that the garbage collector can still close the file of a reader that was dropped.
	open map[weak.Pointer[localFile]]struct{}
}

// Traits implements Store.
func (*Local) Traits() Traits { return Traits{PageCache: true, InFlight: localInFlight} }

// Stat implements Store.
func (*Local) Stat(ctx context.Context, path string) (Entry, error) {
	if err := ctx.Err(); err != nil {
		return Entry{}, err
	}
	stat, err := os.Stat(path)
	if err != nil {
		return Entry{}, err
	}
	return Entry{Size: stat.Size(), IsFolder: stat.IsDir()}, nil
}

// List implements Store.
func (*Local) List(ctx context.Context, folder string, visit func(name string, mode fs.FileMode)) error {
	dir, err := os.Open(folder + ".")
	if err != nil {
		return err
	}
	defer dir.Close()
	for ctx.Err() == nil {
		entries, err := dir.ReadDir(listBatch)
		for _, entry := range entries {
			visit(entry.Name(), entry.Type())
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// Glob implements Store.
func (*Local) Glob(_ context.Context, pattern string) []string {
	matches, _ := filepath.Glob(pattern) // it fails only for a malformed pattern
	return matches
}

// Resolve implements Store.
func (*Local) Resolve(_ context.Context, path string) string { return host.ActualPath(path) }

// Open implements Store. It refuses pipes and devices, which could block for ever.
func (s *Local) Open(ctx context.Context, path string) (File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !stat.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: not a regular file; iobound reads a data set out of order, so save it to disk first", path)
	}
	buffered, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	file := &localFile{store: s, buffered: buffered, size: stat.Size()}
	s.track(file)
	return file, nil
}

// Close implements Store.
func (s *Local) Close() error {
	s.mu.Lock()
	open := s.open
	s.open = nil
	s.mu.Unlock()

	var err error
	for pointer := range open {
		if file := pointer.Value(); file != nil {
			err = errors.Join(err, file.Close())
		}
	}
	return err
}

func (s *Local) track(file *localFile) {
	file.key = weak.Make(file)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = map[weak.Pointer[localFile]]struct{}{}
	}
	s.open[file.key] = struct{}{}
}

func (s *Local) forget(file *localFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, file.key)
}

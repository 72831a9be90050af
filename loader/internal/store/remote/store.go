package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	inFlight = 64
	// maxKnown bounds the memory for sizes. A file beyond it costs a request each time that it is opened.
	maxKnown = 1 << 18
)

var errNotNamed = faultf(missing, "iobound reads only from buckets and servers that DATA or --root names")

// Store has the files behind a client's URLs, and those of this machine for every other path.
type Store struct {
	client *Client
	local  store.Local
	closed atomic.Bool
	// denials counts the images in a row that could not be read for lack of permission.
	denials atomic.Int64

	mu sync.Mutex
	// known has what was found out about files and folders.
	known map[location]*object
}

// object is a file or a folder.
type object struct {
	store.Entry
	// version is that of the first read.
	version atomic.Pointer[string]
}

// NewStore returns a store that knows nothing yet about any file.
func (c *Client) NewStore() *Store { return &Store{client: c, known: map[location]*object{}} }

// Traits implements store.Store.
func (*Store) Traits() store.Traits { return store.Traits{InFlight: inFlight} }

// Close implements store.Store.
func (s *Store) Close() error {
	s.closed.Store(true)
	s.client.closeIdleConnections()
	return s.local.Close()
}

// Resolve implements store.Store.
func (s *Store) Resolve(ctx context.Context, path string) string {
	if !address.Is(path) {
		return s.local.Resolve(ctx, path)
	}
	return strings.TrimSuffix(locate(path).String(), "/")
}

// Stat implements store.Store.
func (s *Store) Stat(ctx context.Context, path string) (store.Entry, error) {
	if !address.Is(path) {
		return s.local.Stat(ctx, path)
	}
	o, err := s.find(ctx, locate(path))
	if err != nil {
		return store.Entry{}, err
	}
	return o.Entry, nil
}

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, path string) (store.File, error) {
	if !address.Is(path) {
		return s.local.Open(ctx, path)
	}
	at := locate(path)
	o, err := s.find(ctx, at)
	if err != nil {
		return nil, err
	}
	if o.IsFolder {
		return nil, fmt.Errorf("%s: this is a folder, where a file is needed", at)
	}
	return &file{store: s, at: at, object: o}, nil
}

func (s *Store) recall(at location) *object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.known[at]
}

func (s *Store) remember(at location, entry store.Entry) *object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.known[at]; o != nil {
		return o
	}
	o := &object{Entry: entry}
	if len(s.known) < maxKnown {
		s.known[at] = o
	}
	return o
}

func (s *Store) find(ctx context.Context, at location) (*object, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if o := s.recall(at); o != nil {
		return o, nil
	}
	entry, err := s.lookUp(ctx, at)
	if err != nil {
		return nil, naming(at, err)
	}
	return s.remember(at, entry), nil
}

// naming adds the place to a fault. Other errors have theirs, or need none.
func naming(at location, err error) error {
	if _, ok := errors.AsType[*fault](err); ok {
		return fmt.Errorf("%s: %w", at, err)
	}
	return err
}

func (s *Store) lookUp(ctx context.Context, at location) (store.Entry, error) {
	_, isServer := s.client.service(at).(*httpServer)
	switch {
	case s.client.service(at) == nil:
		return store.Entry{}, errNotNamed
	case isServer && at.namesFolder():
		return s.guessFolder(at)
	case at.namesFolder():
		return s.lookUpFolder(ctx, at)
	}
	entry, err := s.lookUpFile(ctx, at)
	if isServer && hasOutcome(err, missing) && strings.ContainsAny(at.key, "*[") {
		return entry, errNoListing
	}
	// Some services show a folder as an empty file, and some deny what they do not have.
	mayBeFolder := err == nil && entry.Size == 0 || hasOutcome(err, missing) || hasOutcome(err, denied)
	if isServer || !mayBeFolder || codec.HasEnding(at.key) {
		return entry, err
	}
	folder, folderErr := s.lookUpFolder(ctx, at.withKey(at.key+"/"))
	if hasOutcome(folderErr, missing) || hasOutcome(folderErr, denied) && !hasOutcome(err, denied) {
		return entry, err
	}
	if hasOutcome(folderErr, denied) {
		return entry, faultf(denied, "%s", strings.Replace(err.Error(), "s3:GetObject", "s3:GetObject and s3:ListBucket", 1))
	}
	return folder, folderErr
}

// guessFolder is for an HTTP server, which cannot tell. Anything may be a folder that is not known as a file.
func (s *Store) guessFolder(at location) (store.Entry, error) {
	name := at.withKey(strings.TrimSuffix(at.key, "/"))
	if o := s.recall(name); o != nil && !o.IsFolder || codec.HasEnding(name.key) {
		return store.Entry{}, faultf(missing, "this is a file, and no folder")
	}
	return store.Entry{IsFolder: true}, nil
}

func (s *Store) lookUpFolder(ctx context.Context, at location) (store.Entry, error) {
	found := at.key == ""
	err := s.eachPage(ctx, at, 1, func(p page) bool {
		found = found || len(p.sizes)+len(p.folders) > 0
		return !found
	})
	if err == nil && !found {
		return store.Entry{}, faultf(missing, "no such folder")
	}
	return store.Entry{IsFolder: true}, err
}

// lookUpFile reads the first byte. A HEAD request would not say why it failed, and a signed URL allows none.
func (s *Store) lookUpFile(ctx context.Context, at location) (entry store.Entry, err error) {
	err = s.client.retry(ctx, at, func() error {
		a, err := s.client.service(at).get(ctx, at.key, rangeHeader(0, 1))
		if err != nil {
			return err
		}
		defer a.body.Close()
		if a.isIndex {
			entry.IsFolder = true
			return nil
		}
		if _, entry.Size, err = a.place(); err == nil && a.length == 1 {
			_, _ = io.Copy(io.Discard, a.body) // this only lets the connection be used again
		}
		return err
	})
	if hasOutcome(err, beyondEnd) {
		return store.Entry{}, nil
	}
	return entry, err
}

// ready fails once the store is closed.
func (s *Store) ready(ctx context.Context) error {
	if s.closed.Load() {
		return fs.ErrClosed
	}
	return ctx.Err()
}

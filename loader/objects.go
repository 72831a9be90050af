package loader

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/store/remote"
)

// ErrCap matches the error of a data set that has used up Options.MaxRequests or Options.MaxDownloadBytes.
var ErrCap = remote.ErrCap

// Traffic is what a data set, its shards and their readers have asked of object storage.
type Traffic struct {
	// Requests includes the Retries. Throttled counts the answers that asked for fewer requests.
	Requests, Retries, Throttled int64
	// Bytes is how many arrived.
	Bytes                 int64
	MaxRequests, MaxBytes int64
	// FirstByteP50 and FirstByteP99 are percentiles of the time from a request to the start of its answer.
	FirstByteP50, FirstByteP99 time.Duration
}

// place is where a data set is, in the terms that formats use.
type place struct {
	// patterns, root and index have no secrets. Nor has shown, which is the patterns as they were typed.
	patterns, shown []string
	root, index     string
	// client is nil unless one of them is a URL.
	client *remote.Client
}

// locate is the one step that sees the secrets in URLs. It hands them to a client.
func locate(ctx context.Context, paths []string, options Options) (p place, err error) {
	var typed []string
	for _, path := range paths {
		typed = append(typed, address.Split(path)...)
	}
	all := slices.Concat(typed, []string{options.Root, options.Index})
	if !slices.ContainsFunc(all, address.Is) {
		return place{patterns: paths, root: options.Root, index: options.Index}, nil
	}
	p.client = remote.NewClient(options.MaxRequests, options.MaxDownloadBytes)
	for i, path := range all {
		if !address.Is(path) {
			continue
		}
		if all[i], err = p.client.Admit(ctx, path); err != nil {
			return place{}, err
		}
	}
	for _, path := range typed {
		if address.Is(path) != address.Is(typed[0]) {
			return place{}, fmt.Errorf("%s cannot be read as one data set, since only a part is in object storage: give one at a time",
				format.Listed(address.RedactWords([]string{typed[0], path})))
		}
		if address.Is(path) {
			p.shown = append(p.shown, address.Parse(path).String())
		}
	}
	p.patterns = all[:len(typed)]
	p.root = all[len(typed)]
	p.index = all[len(typed)+1]
	return p, nil
}

func (p place) newStore() store.Store {
	if p.client == nil {
		return &store.Local{}
	}
	return p.client.NewStore()
}

// failure is what ended all reading from object storage, or nil.
func (p place) failure() error {
	if p.client == nil {
		return nil
	}
	return p.client.Account().Err()
}

// restoreURLs undoes what formats have done to the URLs in a description by cleaning them as paths.
func (p place) restoreURLs(info *format.Info) {
	if p.shown != nil {
		info.Paths = p.shown
	}
	info.Root = address.Restore(info.Root)
	info.Understood = address.Restore(info.Understood)
	for i, warning := range info.Warnings {
		info.Warnings[i] = address.Restore(warning)
	}
	leftOut := info.LeftOut
	info.LeftOut = nil
	for path, reason := range leftOut {
		info.LeaveOut(address.Restore(path), withURLs(reason))
	}
}

func restoreURLsInContents(c *format.Contents) {
	c.First.Name = address.Restore(c.First.Name)
	c.Last.Name = address.Restore(c.Last.Name)
	for i, warning := range c.Warnings {
		c.Warnings[i] = address.Restore(warning)
	}
}

type errorWithURLs struct{ error }

func (e errorWithURLs) Error() string { return address.Restore(e.error.Error()) }
func (e errorWithURLs) Unwrap() error { return e.error }

func withURLs(err error) error {
	if err == nil || address.Restore(err.Error()) == err.Error() {
		return err
	}
	return errorWithURLs{err}
}

// InObjectStorage reports whether the images come from a bucket or an HTTP server, and so never from the page cache.
func (d *Dataset) InObjectStorage() bool {
	if d.place.client == nil || d.info.InMemory {
		return false
	}
	if extents := d.Extents(0, 1); len(extents) > 0 && extents[0].Path != "" {
		return address.Is(extents[0].Path)
	}
	return address.Is(d.place.patterns[0]) || address.Is(d.place.root)
}

// Traffic is the count so far, or nil if no part of the data set is in object storage.
func (d *Dataset) Traffic() *Traffic {
	if d.place.client == nil {
		return nil
	}
	return new(Traffic(d.place.client.Account().Traffic()))
}

// Err is the failure of object storage that ended all reading, such as ErrCap or a lost server, or else nil.
func (d *Dataset) Err() error { return d.place.failure() }

// Watch returns a context that ends, with Err as its cause, before any reader returns that error.
// Work that passes over bad samples must use it, or it would take all that follow such a failure for bad.
func (d *Dataset) Watch(ctx context.Context) (context.Context, context.CancelFunc) {
	if d.place.client == nil {
		return context.WithCancel(ctx)
	}
	return d.place.client.Account().Watch(ctx)
}

// CheckCaps is for work that reads all of the data set. It fails at once, with ErrCap, if that would fail in the end.
func (d *Dataset) CheckCaps() error {
	if !d.InObjectStorage() {
		return nil
	}
	switch t := d.Traffic(); {
	case d.info.Bytes > t.MaxBytes-t.Bytes:
		return fmt.Errorf("%w: it is %s, and reading all of the data set takes about %s more; allow that with --max-download",
			ErrCap, human.Bytes(t.MaxBytes), human.Bytes(d.info.Bytes))
	case !d.info.Packed && int64(d.info.Images) > t.MaxRequests-t.Requests:
		return fmt.Errorf("%w: it is %s, and reading all of the data set takes about %s more; allow that with --max-requests",
			ErrCap, human.Count(int(t.MaxRequests), "request"), human.Number(d.info.Images))
	}
	return nil
}

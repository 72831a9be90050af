package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"
	"weak"
)

// localFile is an open file of a Local store.
type localFile struct {
	store    *Local
	key      weak.Pointer[localFile]
	buffered *os.File
	size     int64

	// mu is held for reading while a cold read uses a bare descriptor, which Close would free for reuse.
	mu     sync.RWMutex
	closed bool

	support    directSupport
	openDirect sync.Once
	// direct is the same file, opened past the page cache. It is nil if the file system refused that.
	direct *os.File
}

func (f *localFile) Size() int64 { return f.size }

func (f *localFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	f.closed = true
	f.store.forget(f)
	err := f.buffered.Close()
	if f.direct != nil {
		err = errors.Join(err, f.direct.Close())
	}
	return err
}

func (f *localFile) ReadAt(ctx context.Context, p []byte, offset int64, options ReadOptions, scratch *[]byte) (n int, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	start := options.now()
	evicted := false
	if options.Cold {
		n, evicted, err = f.readCold(p, offset, scratch)
	} else {
		n, err = f.buffered.ReadAt(p, offset)
	}
	if options.Observe != nil {
		options.Observe(Access{Read: time.Since(start), Bytes: n, Evicted: evicted})
	}
	return n, err
}

// readCold reads past the page cache or, where that is refused, drops the range from the cache first.
func (f *localFile) readCold(p []byte, offset int64, scratch *[]byte) (n int, evicted bool, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.closed {
		return 0, false, &fs.PathError{Op: "read", Path: f.buffered.Name(), Err: fs.ErrClosed}
	}
	f.openDirect.Do(func() {
		f.direct, _ = os.OpenFile(f.buffered.Name(), os.O_RDONLY|directFlag, 0)
	})
	if f.direct != nil && f.support.available() {
		n, err = f.readDirect(p, offset, scratch)
		if !refusesDirect(err) {
			return n, false, err
		}
		f.support.refused.Store(true)
	}
	evict(int(f.buffered.Fd()), offset, int64(len(p)))
	n, err = f.buffered.ReadAt(p, offset)
	return n, true, err
}

// readDirect reads the whole blocks around the range into scratch, and copies the range out.
func (f *localFile) readDirect(p []byte, offset int64, scratch *[]byte) (int, error) {
	skip := int(offset % directAlignment)
	blocks := aligned(scratch, alignUp(skip+len(p)))
	got, err := readAligned(int(f.direct.Fd()), blocks, offset-int64(skip), skip+len(p))
	n := copy(p, blocks[min(skip, got):got])
	if n < len(p) && err == nil {
		err = io.EOF
	}
	return n, err
}

// now reads the clock only if the time will be reported.
func (o ReadOptions) now() time.Time {
	if o.Observe == nil {
		return time.Time{}
	}
	return time.Now()
}

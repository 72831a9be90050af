package slowfs

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/iobound/iobound/internal/testkit"
)

// Disk is the settings of a mount. Only reads are slow.
type Disk struct {
	// Latency is added to each read, however many are in flight. BytesPerSec is shared by all; zero is no limit.
	Latency     time.Duration
	BytesPerSec float64
	// Uncached drops a file from the page cache at each open, as some network mounts do.
	Uncached bool
	// NoDirect refuses O_DIRECT.
	NoDirect bool
	// TinyFiles makes a request one page, in place of a whole photograph. The server runs in the test's
	// process, where under the race detector a large request's buffer costs more CPU time than a tiny image.
	TinyFiles bool

	// While Stalled is set, a read ends only when its reader is killed. Stuck counts such reads.
	Stalled atomic.Bool
	Stuck   atomic.Int32

	// Reads counts them all, and Peak is the most that were in flight.
	Reads    atomic.Int64
	Peak     atomic.Int32
	inFlight atomic.Int32

	mu       sync.Mutex
	busyTill time.Time
	ended    <-chan struct{}
}

// Mount shows a folder through the disk until the test ends. Without FUSE it skips the test, unless IOBOUND_TEST_FUSE is set.
func (d *Disk) Mount(t *testing.T, folder string) string {
	t.Helper()
	d.ended = t.Context().Done()
	root, err := fs.NewLoopbackRoot(folder)
	testkit.Check(t, err)
	point, remember := t.TempDir(), time.Hour
	server, err := fs.Mount(point, &node{root.(*fs.LoopbackNode), d}, &fs.Options{
		EntryTimeout: &remember, AttrTimeout: &remember, MountOptions: fuse.MountOptions{DirectMount: true, MaxBackground: 1024, MaxWrite: d.requestBytes()},
	})
	if err != nil && os.Getenv("IOBOUND_TEST_FUSE") == "" {
		t.Skipf("FUSE cannot be mounted here: %v", err)
	}
	testkit.Check(t, err)
	t.Cleanup(func() {
		// Readers that were left waiting hold the mount until they return.
		for tries := 0; server.Unmount() != nil; tries++ {
			if time.Sleep(50 * time.Millisecond); tries == 100 {
				t.Fatal("the test's file system stays busy")
			}
		}
	})
	return point
}

func (d *Disk) requestBytes() int {
	if d.TinyFiles {
		return os.Getpagesize()
	}
	return 512 << 10
}

func (d *Disk) delay(bytes int) {
	d.Reads.Add(1)
	if n := d.inFlight.Add(1); n > d.Peak.Load() {
		d.Peak.Store(n)
	}
	defer d.inFlight.Add(-1)
	done := time.Now().Add(d.Latency)
	if d.BytesPerSec > 0 {
		d.mu.Lock()
		if d.busyTill.After(done) {
			done = d.busyTill
		}
		done = done.Add(time.Duration(float64(bytes) / d.BytesPerSec * float64(time.Second)))
		d.busyTill = done
		d.mu.Unlock()
	}
	select {
	case <-time.After(time.Until(done)):
	case <-d.ended:
	}
}

type node struct {
	*fs.LoopbackNode
	disk *Disk
}

func (n *node) WrapChild(_ context.Context, child fs.InodeEmbedder) fs.InodeEmbedder {
	return &node{child.(*fs.LoopbackNode), n.disk}
}

func (n *node) Open(ctx context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	if n.disk.NoDirect && flags&syscall.O_DIRECT != 0 {
		return nil, 0, syscall.EINVAL
	}
	handle, _, errno := n.LoopbackNode.Open(ctx, flags&^syscall.O_DIRECT)
	if errno != 0 {
		return nil, 0, errno
	} else if n.disk.Uncached {
		return &file{handle, n.disk}, 0, 0
	}
	return &file{handle, n.disk}, fuse.FOPEN_KEEP_CACHE, 0
}

// Create hides the real file, which the kernel would otherwise go on reading by passthrough.
func (n *node) Create(ctx context.Context, name string, flags, mode uint32, out *fuse.EntryOut) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	inode, handle, _, errno := n.LoopbackNode.Create(ctx, name, flags, mode, out)
	return inode, &file{handle, n.disk}, 0, errno
}

// file has only the methods that it needs, and so no passthrough.
type file struct {
	actual fs.FileHandle
	disk   *Disk
}

func (f *file) Read(ctx context.Context, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	if f.disk.Stalled.Load() {
		f.disk.Stuck.Add(1)
		select {
		case <-ctx.Done():
		case <-f.disk.ended:
		}
		return nil, syscall.EINTR
	}
	read, errno := f.actual.(fs.FileReader).Read(ctx, into, offset)
	if errno != 0 {
		return nil, errno
	}
	data, status := read.Bytes(into)
	f.disk.delay(len(data))
	return fuse.ReadResultData(data), syscall.Errno(status)
}

func (f *file) Write(ctx context.Context, data []byte, offset int64) (uint32, syscall.Errno) {
	return f.actual.(fs.FileWriter).Write(ctx, data, offset)
}

func (f *file) Fsync(context.Context, uint32) syscall.Errno { return 0 }

func (f *file) Release(ctx context.Context) syscall.Errno {
	return f.actual.(fs.FileReleaser).Release(ctx)
}

package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"runtime"
	"sync"
	"testing"
	"weak"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

// Sizes on both sides of a block's end are where a direct read goes wrong.
func TestColdReadsGiveTheSameBytesWithAndWithoutDirectReads(t *testing.T) {
	for _, size := range []int{1000, 4095, 4096, 4097, 8192, 3 << 20} {
		want := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{1}).Read(want)
		path := testkit.Files(t, map[string][]byte{"a": want}) + "/a"
		for _, refused := range []bool{false, true} {
			var last Access
			options := ReadOptions{Cold: true, Observe: func(a Access) { last = a }}
			check := func(how string, got, want []byte) {
				if !bytes.Equal(got, want) || last.Bytes != len(want) || refused && !last.Evicted {
					t.Errorf("%s of %d bytes, refused %v: %d bytes, %+v", how, size, refused, len(got), last)
				}
			}
			s := &Local{}
			s.direct.refused.Store(refused)
			got, err := s.ReadFile(t.Context(), path, new([]byte), limit.Limits{}.Complete(), options)
			testkit.Check(t, err)
			check("ReadFile", got, want)

			file, err := s.Open(t.Context(), path)
			testkit.Check(t, err)
			file.(*localFile).support.refused.Store(refused)
			reader := NewReader(t.Context(), file, options)
			for _, offset := range []int{0, 1, size / 2, size - 1, size} {
				got = make([]byte, size)
				n, err := reader.ReadAt(got, int64(offset))
				if errors.Is(err, io.EOF) != (offset > 0) {
					t.Errorf("%d bytes at %d: %v", size, offset, err)
				}
				check("ReadAt", got[:n], want[offset:])
			}
			testkit.Check(t, s.Close())
		}
	}
}

func TestAFileSystemWithoutDirectReadsIsStillRead(t *testing.T) {
	const path = "/proc/version" // procfs refuses them
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	s := &Local{}
	_, err := s.ReadFile(t.Context(), path, new([]byte), limit.Limits{}.Complete(), ReadOptions{Cold: true})
	if err != nil || s.direct.available() {
		t.Errorf("error %v, direct reads available: %v", err, s.direct.available())
	}
}

func TestEveryReadStopsWithItsContext(t *testing.T) {
	folder := testkit.Files(t, map[string][]byte{"a": {1}}) + "/"
	s := &Local{}
	defer s.Close()
	file, err := s.Open(t.Context(), folder+"a")
	testkit.Check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	errs := map[string]error{"List": s.List(ctx, folder, func(string, fs.FileMode) {})}
	_, errs["Stat"] = s.Stat(ctx, folder)
	_, errs["Open"] = s.Open(ctx, folder+"a")
	_, errs["ReadFile"] = s.ReadFile(ctx, folder+"a", new([]byte), limit.Limits{}.Complete(), ReadOptions{})
	_, errs["ReadAt"] = NewReader(ctx, file, ReadOptions{}).ReadAt(make([]byte, 1), 0)
	for call, err := range errs {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s returned %v", call, err)
		}
	}
}

func TestClosingTheStoreEndsReadsInOtherGoroutines(t *testing.T) {
	s := &Local{}
	file, err := s.Open(t.Context(), testkit.Files(t, map[string][]byte{"a": {1}})+"/a")
	testkit.Check(t, err)
	var reading, finished sync.WaitGroup
	for _, cold := range []bool{false, true} {
		reading.Add(1)
		finished.Go(func() {
			reader := NewReader(t.Context(), file, ReadOptions{Cold: cold})
			_, err := reader.ReadAt(make([]byte, 1), 0)
			reading.Done()
			for err == nil {
				_, err = reader.ReadAt(make([]byte, 1), 0)
			}
			if !errors.Is(err, fs.ErrClosed) {
				t.Errorf("cold %v: %v", cold, err)
			}
		})
	}
	reading.Wait()
	testkit.Check(t, s.Close())
	finished.Wait()
	testkit.Check(t, file.Close())
}

func TestTheStoreDoesNotKeepADroppedFileAlive(t *testing.T) {
	s := &Local{}
	file, err := s.Open(t.Context(), testkit.Files(t, map[string][]byte{"a": {1}})+"/a")
	testkit.Check(t, err)
	descriptor := weak.Make(file.(*localFile).buffered)
	runtime.GC()
	if descriptor.Value() != nil {
		t.Error("the garbage collector cannot close the file")
	}
	testkit.Check(t, s.Close())
}

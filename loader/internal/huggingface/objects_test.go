package huggingface_test

import (
	"io/fs"
	"os"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestReadsFromABucketInFewRequests(t *testing.T) {
	server := &objects.Server{Files: map[string][]byte{}}
	testkit.Check(t, fs.WalkDir(os.DirFS(tables), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			server.Files[path] = fixture(t, path)
		}
		return err
	}))
	server.Start(t)
	// A row group takes one request, as does a row of a batch that has been read before, or an image of its own.
	for path, requests := range map[string]int64{"hub": 4, "hub/data/train-*": 4, "saved": 12, "cache": 12, "paths": 3} {
		d := loadertest.Open(t, loader.Options{}, "s3://bucket/"+path)
		want(t, path, rowsOf(t, d, 1), rowsOf(t, loadertest.Open(t, loader.Options{}, tables+path), 1))
		before := server.Requests.Load()
		rowsOf(t, d, 1)
		if got := server.Requests.Load() - before; got == 0 || got > requests {
			t.Errorf("%s took %d requests, want 1 to %d", path, got, requests)
		}
	}
}

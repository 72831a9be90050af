package loadertest

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

// File writes one file into a new folder, and returns its path.
func File(t *testing.T, name string, data []byte) string {
	t.Helper()
	return filepath.Join(testkit.Files(t, map[string][]byte{name: data}), name)
}

// WantTruncated checks that a data set is refused as incomplete, or that reading it says so.
func WantTruncated(t *testing.T, path string) {
	t.Helper()
	d, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	if err != nil {
		if !errors.Is(err, loader.ErrIncomplete) || !strings.Contains(err.Error(), "truncated") {
			t.Fatalf("not refused as truncated: %v", err)
		}
		return
	}
	defer d.Close()
	_, failures := ReadAll(t, d, 3)
	testkit.WantText(t, strings.Join(failures, "\n"), "truncated")
}

// ReadAnything is for fuzzing: any file gives an error, or a data set that can be counted and read to its end.
func ReadAnything(t *testing.T, name string, data []byte) {
	t.Helper()
	path := File(t, name, data)
	// The root keeps names that the fuzzer makes up inside the test's own folder.
	options := loader.Options{Root: filepath.Dir(path), MaxInflatedBytes: 1 << 24, MaxRecordBytes: 1 << 20}
	d, err := loader.Open(t.Context(), []string{path}, options)
	if err != nil {
		return
	}
	defer d.Close()
	Inspect(t, d)
	if d.Info().Images < 1 || d.Units() < 1 {
		t.Fatalf("an empty data set was opened: %+v", d.Info())
	}
	if _, err := d.NewReader(); err == nil {
		ReadAll(t, d, 2)
	}
}

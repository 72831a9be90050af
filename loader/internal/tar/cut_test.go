package tar_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

// problemsOf returns why a shard cannot be opened, or else its failures when it is read in spans.
func problemsOf(t *testing.T, path string, data []byte, span int) []string {
	t.Helper()
	testkit.Check(t, os.WriteFile(path, data, 0o644))
	d, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	if errors.Is(err, loader.ErrIncomplete) {
		return []string{err.Error()}
	}
	if err != nil {
		t.Fatalf("%d bytes: %v", len(data), err)
	}
	defer d.Close()
	_, failures := loadertest.ReadAll(t, d, span)
	return failures
}

func TestAShardThatIsCutAnywhereIsTruncatedOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	flat := testkit.Tar(
		testkit.Member{Name: "0.cls", Data: []byte("1")}, testkit.Member{Name: "0.jpg", Data: noise(rng, 700)},
		testkit.Member{Name: "1.jpg", Data: noise(rng, 512)}, testkit.Member{Name: "1.cls", Data: []byte("2")},
		testkit.Member{Name: "1.npy", Data: make([]byte, 2048)}, testkit.Member{Name: "._1.jpg", Data: noise(rng, 9)})
	inner := numberedShard(rng, 6, 600)
	nested := testkit.Tar(testkit.Member{Name: "n01.tar", Data: inner}, testkit.Member{Name: "n02.tar", Data: inner})
	path := filepath.Join(t.TempDir(), "a.tar")
	check := func(what string, data []byte) {
		t.Helper()
		if got := problemsOf(t, path, data, 1+rng.IntN(2)*99); len(got) != 1 || !strings.Contains(got[0], "truncated") {
			t.Errorf("%s, cut to %d bytes: %q", what, len(data), got)
		}
	}
	for name, whole := range map[string][]byte{"flat": flat, "nested": nested} {
		for block := 0; block < len(whole); block += 512 {
			for _, size := range []int{max(block, 1), block + 1 + rng.IntN(511)} {
				check(name, whole[:size])
				check(name+" before gzip", testkit.Compress(whole[:size], "gzip"))
			}
		}
		for _, how := range compressions {
			if got := problemsOf(t, path, testkit.Compress(whole, how), 1); got != nil {
				t.Errorf("%s, %s and whole: %q", name, how, got)
			}
		}
	}
	for _, how := range compressions[1:] {
		whole := testkit.Compress(flat, how)
		for _, size := range []int{1, 2, 3, 4, 5, 9, 10, 11, 200, len(whole) / 2, len(whole) - 9, len(whole) - 8, len(whole) - 4, len(whole) - 1} {
			check(how, whole[:size])
		}
	}
}

func TestALongZstdWindowIsNamedAsTheCause(t *testing.T) {
	shard := numberedShard(rand.New(rand.NewPCG(1, 1)), 2, 600)
	// frame holds the data in one raw block.
	frame := func(windowLog int, data []byte) []byte {
		block := len(data)<<3 | 1
		return append([]byte{0x28, 0xb5, 0x2f, 0xfd, 0, byte(windowLog-10) << 3, byte(block), byte(block >> 8), byte(block >> 16)}, data...)
	}
	t.Chdir(testkit.Files(t, map[string][]byte{
		"long.tar.zst":  frame(31, shard),
		"later.tar.zst": slices.Concat(frame(20, shard[:2560]), frame(28, shard[2560:])),
		"short.tar.zst": frame(10, shard),
	}))
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "long.tar.zst"), "unsupported: zstd needs a window of 2.15 GB", "--long=27")
	_, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, "later.tar.zst"), 1)
	testkit.WantText(t, strings.Join(failures, "\n"), "unsupported: zstd needs a window of 268 MB")
	// A block that is larger than its window is invalid.
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, "short.tar.zst"), "damaged")
}

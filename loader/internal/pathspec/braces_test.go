package pathspec

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader/internal/store"
)

func TestBracesExpandInTheOrderOfAShell(t *testing.T) {
	names, err := parseBraces("{a,}-{09..11}{x}.tar")
	testkit.Check(t, err)
	var got []string
	for i := range names.count {
		got = append(got, names.name(i))
	}
	if want := "a-09{x}.tar a-10{x}.tar a-11{x}.tar -09{x}.tar -10{x}.tar -11{x}.tar"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

// countingStore counts the paths that are looked for.
type countingStore struct {
	store.Local
	stats atomic.Int64
}

func (s *countingStore) Stat(ctx context.Context, path string) (store.Entry, error) {
	s.stats.Add(1)
	return s.Local.Stat(ctx, path)
}

func TestAHugePatternIsRefusedAfterAFewLookups(t *testing.T) {
	t.Chdir(testkit.Files(t, map[string][]byte{"x0.tar": nil, "x1.tar": nil}))
	for pattern, want := range map[string]string{
		"x{0..999998}.tar":                      "x2.tar: no such file",
		"{0..99}/{0..99}/{0..99}.tar":           "0/0/0.tar: no such file",
		"x{0..999998}*":                         "x2*: no such file",
		"x{0..9999}{0..9999}.tar":               "at most",
		"x{0..999999999999999999}.tar":          "at most",
		"x{{0..999},{0..999}}.tar":              "braces within braces",
		"x0" + strings.Repeat("{,}", 20) + "*":  "more than 64 times",
		strings.Repeat("{.,./.}/", 20) + "x0.*": "more than 64 times",
	} {
		s := &countingStore{}
		_, err := Expand(t.Context(), s, []string{pattern})
		testkit.WantError(t, err, want)
		if s.stats.Load() > 100 {
			t.Errorf("%s took %d lookups", pattern, s.stats.Load())
		}
	}
}

func FuzzBraces(f *testing.F) {
	f.Add("a{00..12}b{x,y}")
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := parseBraces(pattern)
		if err == nil && (names.count < 1 || names.count > maxPaths || len(names.name(names.count-1)) > len(pattern)) {
			t.Fatalf("%d names", names.count)
		}
	})
}

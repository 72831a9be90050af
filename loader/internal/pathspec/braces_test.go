package pathspec

import "testing"

func FuzzBraces(f *testing.F) {
	f.Add("a{00..12}b{x,y}")
	f.Fuzz(func(t *testing.T, pattern string) {
		if names, err := expandBraces(pattern[:min(len(pattern), 100)]); err == nil && (len(names) == 0 || len(names) > maxPaths) {
			t.Fatalf("%d names", len(names))
		}
	})
}

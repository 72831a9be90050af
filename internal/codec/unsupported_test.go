package codec

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestCodecsAreNamedByTheirHeaders(t *testing.T) {
	for head, want := range map[string]string{
		"\x00\x00\x00\x14ftypavif\x00\x00\x00\x00mif1":     "AVIF",
		"\x00\x00\x00\x18ftypmif1\x00\x00\x00\x00miafavif": "AVIF",
		"\x00\x00\x00\x14ftypheic\x00\x00\x00\x00mif1":     "HEIC",
		"\x00\x00\x00\x10ftypisom\x00\x00\x00\x00avif":     "",
		"\xff\x0a\xdd":                   "JPEG XL",
		"\x00\x00\x00\x0cJXL \r\n\x87\n": "JPEG XL",
		"P5\n# a comment\n8 8\n255\n":    "PNM",
		"\xff\xd8\xff\xf7\x00\x0b\x08\x00\x08\x00\x08\x01\x01\x11\x00": "JPEG-LS",
		"\xff\xd8\xff\xc0\x00\x0b\x08\x00\x08\x00\x08\x01\x01\x11\x00": "",
		"<html>": "",
		"":       "",
	} {
		if got := Unsupported([]byte(head)); got != want {
			t.Errorf("%q is %q, want %q", head, got, want)
		}
	}
}

func fixtures(tb testing.TB) (all [][]byte) {
	tb.Helper()
	paths, err := filepath.Glob("../../decode/testdata/unsupported/*")
	if err != nil || paths == nil {
		tb.Fatal("no fixtures:", err)
	}
	for _, path := range paths {
		all = append(all, testkit.Read(tb, path))
	}
	return all
}

// checkAnyBytes holds for every input: no panic, and a name that fits in a message.
func checkAnyBytes(t *testing.T, data []byte) {
	t.Helper()
	if name := Unsupported(data); len(name) > 60 {
		t.Errorf("%x is named %q", data, name)
	}
}

func TestCutAndDamagedHeadersNeverCrash(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, whole := range fixtures(t) {
		for end := range whole {
			checkAnyBytes(t, whole[:end:end])
			damaged := slices.Clone(whole)
			damaged[end] = byte(rng.Uint32())
			checkAnyBytes(t, damaged)
		}
	}
}

func FuzzUnsupported(f *testing.F) {
	for _, data := range fixtures(f) {
		f.Add(data)
	}
	f.Fuzz(checkAnyBytes)
}

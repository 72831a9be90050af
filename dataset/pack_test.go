package dataset

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func open(t *testing.T, path string) *loader.Dataset {
	t.Helper()
	data, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	testkit.Check(t, err)
	t.Cleanup(func() { _ = data.Close() })
	return data
}

func packed(t *testing.T, source string, o PackOptions) *PackSummary {
	t.Helper()
	s, err := Pack(t.Context(), open(t, source), filepath.Join(t.TempDir(), "new", "out.rec"), o)
	testkit.Check(t, err)
	return s
}

func samples(t *testing.T, path string) (all []loader.Sample) {
	t.Helper()
	data := open(t, path)
	reader, err := data.NewReader()
	testkit.Check(t, err)
	reader.Select(0, data.Units())
	for s := (loader.Sample{}); reader.Next(&s) == nil; s = (loader.Sample{}) {
		all = append(all, s)
	}
	return all
}

func many(t *testing.T) string {
	t.Helper()
	files := map[string][]byte{}
	for i := range 200 {
		files[fmt.Sprintf("%d/%03d.jpg", i/50, i)] = testkit.JPEG(8+i, 8, byte(i))
	}
	return testkit.Files(t, files)
}

func TestTheFilesAreThoseOfIm2rec(t *testing.T) {
	plain := testkit.JPEG(8, 8, 1)
	withMagic := append(slices.Clone(plain), strings.Repeat(testkit.Magic+"x", 8)...)
	s := packed(t, testkit.Files(t, map[string][]byte{"cat/a b.jpg": plain, "cat/bad.jpg": plain[:200], "dog/c\td.jpg": withMagic}), PackOptions{Order: "sequential"})

	second := testkit.ImageRecord(withMagic, 1)
	binary.LittleEndian.PutUint64(second[8:], 2)
	rec, idx := testkit.RecordIO(testkit.ImageRecord(plain, 0), second)
	for i, want := range []string{string(rec), strings.Replace(string(idx), "\n1\t", "\n2\t", 1), "0\t0.000000\tcat/a b.jpg\n2\t1.000000\tdog/c\\td.jpg\n"} {
		if got := string(testkit.Read(t, s.Paths[i])); got != want {
			t.Errorf("%s is\n%q, want\n%q", s.Paths[i], got, want)
		}
	}
	if s.Images != 2 || s.Skipped != 1 || s.Bytes != int64(len(rec)) || !strings.HasSuffix(s.Failures[0].Name, "bad.jpg") {
		t.Errorf("%+v", s)
	}
}

// A saved file of each version of what iobound writes must keep opening.
func TestASavedPackOpensWhole(t *testing.T) {
	got := samples(t, "testdata/packed.rec")
	if len(got) != 3 || !strings.Contains(open(t, "testdata/packed.rec").Info().Layout, "with an index") {
		t.Fatalf("%d images", len(got))
	}
	if again := packed(t, "testdata/packed.rec", PackOptions{}); !bytes.Equal(testkit.Read(t, again.Paths[0]), testkit.Read(t, "testdata/packed.rec")) {
		t.Error("packing it again changes it")
	}
}

func TestAShuffleLosesNothingAndDoesNotDependOnTheWorkers(t *testing.T) {
	source := many(t)
	one, several := packed(t, source, PackOptions{Order: "shuffle", Workers: 1}), packed(t, source, PackOptions{Order: "shuffle", Workers: 7})
	if !bytes.Equal(testkit.Read(t, one.Paths[0]), testkit.Read(t, several.Paths[0])) {
		t.Error("the files differ")
	}
	describe := func(path string) (lines []string) {
		for _, s := range samples(t, path) {
			lines = append(lines, fmt.Sprintf("%v %x", s.Label, s.Data))
		}
		return lines
	}
	got, want := describe(one.Paths[0]), describe(source)
	if slices.Equal(got, want) || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Error("the images are not the source's in another order")
	}
}

func TestResizingKeepsLabelsAndShapes(t *testing.T) {
	rec, _ := testkit.RecordIO(testkit.ImageRecord(testkit.JPEG(100, 30, 77), 0.5, 1e-8), testkit.ImageRecord(testkit.JPEG(8, 12, 77), 7))
	s := packed(t, filepath.Join(testkit.Files(t, map[string][]byte{"a.rec": rec}), "a.rec"), PackOptions{Resize: 16})
	var got []string
	for _, sample := range samples(t, s.Paths[0]) {
		img, format, err := image.Decode(bytes.NewReader(sample.Data))
		testkit.Check(t, err)
		level, _, _, _ := img.At(3, 3).RGBA()
		got = append(got, fmt.Sprintf("%s %v %d %.1g", format, img.Bounds().Size(), level>>8, sample.Label))
	}
	if want := []string{"jpeg (53,16) 77 [0.5 1e-08]", "jpeg (16,24) 77 [7]"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
	testkit.WantText(t, string(testkit.Read(t, s.Paths[2])), "0\t0.500000\t0.00000001\ta.rec at byte 0\n")
}

func TestRawPixelsLoseNothing(t *testing.T) {
	const source = "../loader/testdata/pixels_v7.mat"
	want := samples(t, source)[0]
	img, _, err := image.Decode(bytes.NewReader(samples(t, packed(t, source, PackOptions{Order: "sequential"}).Paths[0])[0].Data))
	testkit.Check(t, err)
	for i := range want.Width * want.Height {
		if r, g, b, _ := img.At(i%want.Width, i/want.Width).RGBA(); !bytes.Equal([]byte{byte(r), byte(g), byte(b)}, want.Data[3*i:][:3]) {
			t.Fatalf("pixel %d differs", i)
		}
	}
}

func TestAFailureLeavesWhatWasThere(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	data := open(t, many(t))
	for want, attempt := range map[string]func(out string) error{
		"context canceled": func(out string) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			_, err := Pack(ctx, data, out, PackOptions{Replace: true, Progress: func(float64) { cancel() }})
			return err
		},
		"--force": func(out string) error {
			_, err := Pack(t.Context(), data, out, PackOptions{})
			return err
		},
		// The name is taken while the images are packed.
		"was not written": func(out string) error {
			index := strings.TrimSuffix(out, ".rec") + ".idx"
			testkit.Check(t, os.Remove(index))
			takeName := func(float64) { testkit.Check(t, os.WriteFile(index, []byte("mine"), 0o644)) }
			_, err := Pack(t.Context(), data, out, PackOptions{Progress: takeName})
			return err
		},
		"no image could be decoded": func(out string) error {
			_, err := PackSamples(t.Context(), []loader.Sample{{Data: []byte("x")}}, out, PackOptions{Replace: true})
			return err
		},
		"free some space": func(out string) error {
			return withFileLimit(t, 50_000, func() error {
				_, err := Pack(t.Context(), data, out, PackOptions{Replace: true})
				return err
			})
		},
	} {
		folder := testkit.Files(t, map[string][]byte{"out.idx": []byte("mine")})
		testkit.WantError(t, attempt(filepath.Join(folder, "out.rec")), want)
		if left, _ := os.ReadDir(folder); len(left) != 1 || string(testkit.Read(t, filepath.Join(folder, "out.idx"))) != "mine" {
			t.Errorf("%s: left %v", want, left)
		}
	}
}

func TestAFailureLeavesNoFolderAndTheOldShards(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	data := open(t, many(t))
	for name, options := range map[string]PackOptions{
		"out.tar": {Replace: true}, "out-%d.tar": {Replace: true, ShardSamples: 150}, "shards": {To: "tar"}, "copy": {To: "folder"},
	} {
		old := map[string][]byte{"out.tar": []byte("mine"), "out-0.tar": []byte("mine"), "out-7.tar": []byte("mine")}
		folder := testkit.Files(t, old)
		out := filepath.Join(folder, name)
		// Every image is larger than this.
		err := withFileLimit(t, 300, func() error {
			_, err := Pack(t.Context(), data, out, options)
			return err
		})
		testkit.WantError(t, err, "free some space")

		ctx, cancel := context.WithCancel(t.Context())
		options.Progress = func(done float64) {
			if done < 0.9 {
				return
			}
			// This is what a kill would leave.
			if visible, _ := filepath.Glob(filepath.Join(folder, "[^.]*", "[^.]*")); visible != nil || len(visibleIn(t, folder)) != len(old) {
				t.Errorf("%s shows %q and %q before it is whole", name, visible, visibleIn(t, folder))
			}
			cancel()
		}
		_, err = Pack(ctx, data, out, options)
		cancel()
		testkit.WantError(t, err, "context canceled")
		if left, _ := os.ReadDir(folder); len(left) != len(old) || !maps.EqualFunc(filesIn(t, folder), old, bytes.Equal) {
			t.Errorf("%s left %v", name, left)
		}
	}
}

// visibleIn has the files below a folder that lie in no hidden one.
func visibleIn(t *testing.T, folder string) []string {
	t.Helper()
	return slices.DeleteFunc(slices.Collect(maps.Keys(filesIn(t, folder))), func(name string) bool { return strings.Contains("/"+name, "/.") })
}

// inOwnProcess runs the test again in a process of its own, and reports whether this is that process.
// A limit on the size of files would also stop the log that go test keeps.
func inOwnProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("IOBOUND_TEST_ALONE") != "" {
		return true
	}
	t.Setenv("IOBOUND_TEST_ALONE", "1")
	output, _ := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", t.Name()).CombinedOutput()
	testkit.WantText(t, string(output), "--- PASS: "+t.Name())
	return false
}

// withFileLimit fails a write as a full disk does.
func withFileLimit(t *testing.T, bytes uint64, attempt func() error) error {
	t.Helper()
	var before syscall.Rlimit
	signal.Ignore(syscall.SIGXFSZ)
	testkit.Check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	testkit.Check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: bytes, Max: before.Max}))
	return errors.Join(attempt(), syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before))
}

func TestAFolderKeepsItsPathsAndPackedImagesTheirClasses(t *testing.T) {
	photo := testkit.JPEG(64, 32, 77)
	rec, _ := testkit.RecordIO(testkit.ImageRecord(photo, 10), testkit.ImageRecord(photo, 9))
	boxes, _ := testkit.RecordIO(testkit.ImageRecord(photo, 1), testkit.ImageRecord(photo, 0.5, 6))
	from := testkit.Files(t, map[string][]byte{"pets/cat/a b.JPEG": photo, "pets/dog/deep/é.jpg": photo, "a.rec": rec, "boxes.rec": boxes})
	options := PackOptions{To: "folder", Resize: 16, Replace: true}
	for source, names := range map[string][]string{
		"pets": {"cat/a b.JPEG", "dog/deep/é.jpg"}, "a.rec": {"00000010/000000000.jpeg", "00000009/000000001.jpeg"},
	} {
		data, out := open(t, filepath.Join(from, source)), filepath.Join(t.TempDir(), "new", "copy")
		_, err := Pack(t.Context(), data, out+"/", options)
		testkit.Check(t, err)
		for _, name := range names {
			if size, _, err := image.DecodeConfig(bytes.NewReader(testkit.Read(t, filepath.Join(out, name)))); err != nil || size.Width != 32 || size.Height != 16 {
				t.Errorf("%s: %+v, %v", name, size, err)
			}
		}
		_, err = Pack(t.Context(), data, out, options)
		testkit.WantError(t, err, "does not replace a folder")
	}
	parent := t.TempDir()
	_, err := Pack(t.Context(), open(t, filepath.Join(from, "boxes.rec")), filepath.Join(parent, "copy"), options)
	testkit.WantError(t, err, "has the label [0.5 6]")
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

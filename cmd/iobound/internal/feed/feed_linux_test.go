package feed

import (
	"archive/zip"
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// Each fixture has this many images, sorted by class. An image's level is its number, and its label that over perClass.
const fixtureImages, perClass = 203, 50

// picture is of many sizes, so that a range of bytes holds any number of them.
func picture(level int) []byte {
	return append(testkit.JPEG(16, 8, byte(level)), make([]byte, level%7*level%5*500)...)
}

func zipOf(t *testing.T, top string, files map[string][]byte) []byte {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, data := range files {
		member, err := w.Create(top + name)
		testkit.Check(t, err)
		_, err = member.Write(data)
		testkit.Check(t, err)
	}
	testkit.Check(t, w.Close())
	return archive.Bytes()
}

// fixtures has the path of the same data set in each format. The image at spoiled, if any, is cut short.
func fixtures(t *testing.T, spoiled int) map[string]string {
	t.Helper()
	files, inFolders := map[string][]byte{}, map[string][]byte{}
	var records [][]byte
	var members []testkit.Member
	for level := range fixtureImages {
		data, label := picture(level), level/perClass
		if level == spoiled {
			data = data[:20]
		}
		name := fmt.Sprintf("class%d/%03d.jpg", label, level)
		inFolders[name], files["folder/"+name] = data, data
		files["list.txt"] = fmt.Appendf(files["list.txt"], "folder/%s %d\n", name, label)
		records = append(records, testkit.ImageRecord(data, float32(label)))
		members = append(members, testkit.Member{Name: fmt.Sprintf("%03d.jpg", level), Data: data})
		members = append(members, testkit.Member{Name: fmt.Sprintf("%03d.cls", level), Data: fmt.Append(nil, label)})
	}
	files["indexed.rec"], files["indexed.idx"] = testkit.RecordIO(records...)
	files["plain.rec"] = files["indexed.rec"]
	files["wrapped.zip"] = zipOf(t, "photos/", inFolders)
	for i, shard := range slices.Collect(slices.Chunk(members, 2*11)) {
		files[fmt.Sprintf("tar/%02d.tar", i)] = testkit.Tar(shard...)
		files[fmt.Sprintf("gzip/%02d.tar.gz", i)] = testkit.Compress(testkit.Tar(shard...), "gzip")
	}
	folder, paths := testkit.Files(t, files), map[string]string{}
	for _, name := range []string{"folder", "list.txt", "indexed.rec", "plain.rec", "wrapped.zip", "tar", "gzip"} {
		paths[name] = filepath.Join(folder, name)
	}
	return paths
}

func numbersBelow(count int) (numbers []int) {
	for i := range count {
		numbers = append(numbers, i)
	}
	return numbers
}

func wantLabels(t *testing.T, got taken) {
	t.Helper()
	for i, level := range got.levels {
		if got.Labels[i] != int64(level/perClass) {
			t.Fatalf("image %d has the label %d", level, got.Labels[i])
		}
	}
}

func TestEverySampleComesOnceWhateverTheRanks(t *testing.T) {
	for name, path := range fixtures(t, -1) {
		t.Run(name, func(t *testing.T) {
			s := settingsFor(path)
			s.BatchSize = 5
			c := connect(t, s)
			// With 4 ranks, one has just 50 samples for 11 batches.
			for _, ranks := range []int{1, 2, 4} {
				var levels []int
				for rank := range ranks {
					batches := c.take(c.whole(3, s.BatchSize, rank, ranks))
					if slices.ContainsFunc(batches, func(b taken) bool { return len(b.Labels) < 1 || len(b.Labels) > s.BatchSize }) {
						t.Errorf("rank %d of %d has a batch of a wrong size", rank, ranks)
					}
					wantLabels(t, joined(batches))
					levels = append(levels, joined(batches).levels...)
				}
				if slices.IsSorted(levels) || !slices.Equal(slices.Sorted(slices.Values(levels)), numbersBelow(fixtureImages)) {
					t.Errorf("%d ranks got %v", ranks, levels)
				}
			}
		})
	}
}

func TestWithoutShufflingTheOrderIsTheStoredOne(t *testing.T) {
	for name, path := range fixtures(t, -1) {
		s := settingsFor(path)
		s.Shuffle = false
		c := connect(t, s)
		if got := joined(c.take(c.whole(1, s.BatchSize, 0, 1))); !slices.Equal(got.levels, numbersBelow(fixtureImages)) {
			t.Errorf("%s: %v", name, got.levels)
		}
	}
}

func TestDataThatIsSortedByClassIsMixed(t *testing.T) {
	for name, path := range fixtures(t, -1) {
		s := settingsFor(path)
		s.BatchSize = 32
		c := connect(t, s)
		for _, b := range c.take(position{share: share{WorldSize: 1, Batches: 6}}) {
			if classes := slices.Compact(slices.Sorted(slices.Values(b.Labels))); len(b.Labels) != 32 || len(classes) < 4 {
				t.Errorf("%s: a batch has the labels %v", name, b.Labels)
			}
		}
	}
}

func TestBatchesDependOnlyOnSeedAndEpoch(t *testing.T) {
	// Its images are all alike, so only their crops can differ.
	gradient := image.NewGray(image.Rect(0, 0, 16, 16))
	for i := range gradient.Pix {
		gradient.Pix[i] = byte(i)
	}
	var encoded bytes.Buffer
	testkit.Check(t, png.Encode(&encoded, gradient))
	alike := map[string][]byte{}
	for i := range 40 {
		alike[fmt.Sprintf("%d/1.png", i)] = encoded.Bytes()
	}
	paths := fixtures(t, -1)
	for _, path := range []string{testkit.Files(t, alike), paths["folder"], paths["tar"], paths["gzip"]} {
		batches := func(workers int, seed, epoch uint64, first int) []taken {
			s := settingsFor(path)
			s.Workers, s.Seed = workers, seed
			c := connect(t, s)
			return c.take(position{Epoch: epoch, Batch: first, share: share{WorldSize: 1, Batches: 4}})
		}
		want := batches(1, 5, 2, 0)
		for name, c := range map[string]struct {
			got, want []taken
			same      bool
		}{
			"more workers":  {batches(9, 5, 2, 0), want, true},
			"a later start": {batches(2, 5, 2, 3), want[3:], true},
			"another seed":  {batches(1, 6, 2, 0), want, false},
			"another epoch": {batches(1, 5, 3, 0), want, false},
		} {
			if bytes.Equal(joined(c.got).pixels, joined(c.want).pixels) != c.same {
				t.Errorf("%s, with %s: the same should be %t", path, name, c.same)
			}
		}
	}
}

func TestJumpsLoseNoSlot(t *testing.T) {
	for name, path := range fixtures(t, -1) {
		s := settingsFor(path)
		c := connect(t, s)
		want := joined(c.take(c.whole(0, s.BatchSize, 0, 1)))
		for range 3 * c.Slots {
			c.send(command{Seek: new(c.whole(7, s.BatchSize, 1, 2))})
		}
		if got := joined(c.take(c.whole(0, s.BatchSize, 0, 1))); !slices.Equal(got.levels, want.levels) {
			t.Errorf("%s: %v", name, got.levels)
		}
	}
}

func TestABadImageIsNamedAndLeavesNoGap(t *testing.T) {
	const spoiled = 58
	for name, path := range fixtures(t, spoiled) {
		s := settingsFor(path)
		c := connect(t, s)
		got := joined(c.take(c.whole(0, s.BatchSize, 0, 1)))
		wantLabels(t, got)
		slices.Sort(got.levels)
		if len(got.Failures) != 1 || !slices.Equal(got.levels, slices.Delete(numbersBelow(fixtureImages), spoiled, spoiled+1)) {
			t.Fatalf("%s: %v, %v", name, got.Failures, got.levels)
		}
		want := "058.jpg"
		if filepath.Ext(name) == ".rec" {
			want = name + " at byte"
		}
		testkit.WantText(t, got.Failures[0].Name, want)
	}
}

func TestAShardThatIsCutLaterKeepsTheCount(t *testing.T) {
	path := fixtures(t, -1)["tar"]
	s := settingsFor(path)
	c := connect(t, s)
	testkit.Check(t, os.Truncate(filepath.Join(path, "03.tar"), 9000))
	got := joined(c.take(c.whole(0, s.BatchSize, 0, 1)))
	wantLabels(t, got)
	if got.Failures == nil || len(got.Failures)+len(got.Labels) != fixtureImages {
		t.Errorf("%d images, and %v", len(got.Labels), got.Failures)
	}
}

func TestFoldersHaveImageFoldersLabels(t *testing.T) {
	for name, c := range map[string]struct {
		files, classes []string
		split, warning string
		// labels are those of the files, or -1 for one that is left out.
		labels []int64
	}{
		"subfolders are no classes": {files: []string{"a/1.jpg", "a/x/1.jpg", "a-b/1.jpg", "b/x/y/1.jpg"}, classes: []string{"a", "a-b", "b"}, labels: []int64{0, 0, 1, 2}},
		"capitals come first":       {files: []string{"10/1.jpg", "9/1.jpg", "Z/1.JPG", "a/1.jpg"}, classes: []string{"10", "9", "Z", "a"}, labels: []int64{0, 1, 2, 3}},
		"masks are a class":         {files: []string{"images/1.jpg", "masks/1.jpg"}, classes: []string{"images", "masks"}, labels: []int64{0, 1}},
		"a train among vehicles":    {files: []string{"bus/1.jpg", "car/1.jpg", "test/1.jpg", "train/1.jpg", "van/1.jpg"}, classes: []string{"bus", "car", "test", "train", "van"}, labels: []int64{0, 1, 2, 3, 4}},
		"an empty class":            {files: []string{"a/1.jpg", "b/notes.txt", "c/1.jpg"}, classes: []string{"a", "b", "c"}, labels: []int64{0, -1, 2}, warning: "The class b has no images"},
		"strays":                    {files: []string{"1.jpg", "a/1.jpg", "a/2.jfif", "b/1.jpg"}, classes: []string{"a", "b"}, labels: []int64{-1, 0, -1, 1}, warning: "2 images"},
		"a split":                   {files: []string{"train/a/1.jpg", "val/a/1.jpg", "val/b/notes.txt", "val/c/1.jpg"}, split: "val", classes: []string{"a", "b", "c"}, labels: []int64{-1, 0, -1, 2}},
		"one folder too high":       {files: []string{"photos/a/1.jpg", "photos/b/1.jpg"}, classes: []string{"photos"}, labels: []int64{0, 0}, warning: "just the class photos"},
	} {
		t.Run(name, func(t *testing.T) {
			files, want := map[string][]byte{}, map[int]int64{}
			for i, name := range c.files {
				files[name] = picture(i)
				if c.labels[i] >= 0 {
					want[i] = c.labels[i]
				}
			}
			s := settingsFor(testkit.Files(t, files))
			s.Split, s.Shuffle = c.split, false
			loader := connect(t, s)
			got, labels := joined(loader.take(loader.whole(0, s.BatchSize, 0, 1))), map[int]int64{}
			for i, level := range got.levels {
				labels[level] = got.Labels[i]
			}
			if !slices.Equal(loader.Classes, c.classes) || !maps.Equal(labels, want) || !slices.IsSorted(got.levels) {
				t.Errorf("classes %v, labels %v, order %v", loader.Classes, labels, got.levels)
			}
			testkit.WantText(t, fmt.Sprint(loader.Warnings), c.warning)
		})
	}
}

func TestWhatIsNoClassificationSetIsRefusedAtOnce(t *testing.T) {
	one := picture(1)
	several, _ := testkit.RecordIO(testkit.ImageRecord(one, 1, 2, 3))
	folder := testkit.Files(t, map[string][]byte{
		"flat/1.jpg": one, "splits/train/a/1.jpg": one, "splits/val/a/1.jpg": one, "several.rec": several,
		"bare.tar": testkit.Tar(testkit.Member{Name: "1.jpg", Data: one}), "bare.txt": []byte("flat/1.jpg\n"),
		"scores.txt": []byte("flat/1.jpg 1\nflat/1.jpg 0.5\n"), "lost.txt": []byte("gone/7.jpg 1\n"),
		"cut/0.tar": testkit.Tar(testkit.Member{Name: "1.jpg", Data: one}, testkit.Member{Name: "1.cls", Data: []byte("1")}), "cut/1.tar": nil,
	})
	for path, want := range map[string][]string{
		"flat": {"no folder for each class"}, "splits": {"are splits", `split="train"`}, "several.rec": {"3 values", "use a DataLoader"},
		"bare.tar": {"no label"}, "bare.txt": {"no label"}, "scores.txt": {"line 2", "0.5"}, "lost.txt": {"the argument root"},
		"cut": {"1.tar", `on_error="skip"`}, "absent": {"no such file"},
	} {
		_, err := tryConnect(t, settingsFor(filepath.Join(folder, path)))
		testkit.WantError(t, err, want...)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	path := fixtures(t, -1)["folder"]
	for want, change := range map[string]func(*settings){
		"different releases": func(s *settings) { s.Protocol++ },
		"use train, val":     func(s *settings) { s.Recipe = "detect" },
		"takes no scale":     func(s *settings) { s.Recipe, s.Scale = "val", &[2]float64{0.5, 1} },
		"rising range":       func(s *settings) { s.Scale = &[2]float64{1, 0.5} },
		"lower batch_size":   func(s *settings) { s.Size, s.BatchSize, s.Pixels = &[2]int{16000, 16000}, 1<<30, "float32" },
	} {
		s := settingsFor(path)
		change(&s)
		_, err := tryConnect(t, s)
		testkit.WantError(t, err, want)
	}
}

func TestASmallShuffleBufferLosesNothing(t *testing.T) {
	items := func(yield func(item, error) bool) {
		for i := range 100 {
			if !yield(item{index: i}, nil) {
				return
			}
		}
	}
	var got []int
	for it := range mixed(items, 10, epochRandom(0, 0)) {
		if it.index >= len(got)+10 {
			t.Fatalf("%d comes after only %v", it.index, got)
		}
		got = append(got, it.index)
	}
	if slices.IsSorted(got) || !slices.Equal(slices.Sorted(slices.Values(got)), numbersBelow(100)) {
		t.Errorf("%v", got)
	}
}

func TestSharesFillTheirBatches(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		ranks, size := 1+rng.IntN(9), 2+rng.IntN(9)
		samples := 2*ranks + rng.IntN(200)
		next := 0
		for rank := range ranks {
			s := share{rank, ranks, (samples + ranks*size - 1) / (ranks * size)}
			first, count := s.span(samples)
			if first != next || s.start(0, size, samples) != 0 || s.start(s.Batches, size, samples) != count {
				t.Fatalf("%+v of %d in batches of %d has %d from %d", s, samples, size, count, first)
			}
			next += count
			for batch := range s.Batches {
				if got := s.start(batch+1, size, samples) - s.start(batch, size, samples); got < 1 || got > size {
					t.Fatalf("%+v of %d in batches of %d: batch %d has %d", s, samples, size, batch, got)
				}
			}
		}
		if next != samples {
			t.Fatalf("%d ranks share %d of %d", ranks, next, samples)
		}
	}
}

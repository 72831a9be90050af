package recordio_test

import (
	"bufio"
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
	"github.com/iobound/iobound/loader/internal/recordio"
)

// numbered makes records labelled first, first+1, ... Some of them get cut into parts.
func numbered(rng *rand.Rand, first, count, maxPadding int) (records [][]byte, labels []float64) {
	for i := range count {
		payload := append(slices.Clone(loadertest.TinyJPEG[:32]), make([]byte, rng.IntN(maxPadding))...)
		if rng.IntN(4) == 0 {
			payload = slices.Insert(payload, 32, []byte(testkit.Magic)...)
		}
		records, labels = append(records, testkit.ImageRecord(payload, float32(first+i))), append(labels, float64(first+i))
	}
	return records, labels
}

// appendNumbered adds such records to a file one at a time, since building a large file in memory is slow.
func appendNumbered(t *testing.T, path string, rng *rand.Rand, first, count, maxPadding int) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	testkit.Check(t, err)
	w := bufio.NewWriterSize(file, 1<<20)
	for i := range count {
		records, _ := numbered(rng, first+i, 1, maxPadding)
		rec, _ := testkit.RecordIO(records...)
		_, _ = w.Write(rec) // Flush reports a failure
	}
	testkit.Check(t, w.Flush())
	testkit.Check(t, file.Close())
}

func TestPublicRecordIOFiles(t *testing.T) {
	type end struct {
		Offset  int
		Label   []float64
		Payload int `json:"payload_bytes"`
	}
	type answer struct {
		Images      int
		Payload     int `json:"payload_bytes"`
		First, Last end
	}
	for name, want := range testkit.Expected[answer](t, "recordio") {
		t.Run(name, func(t *testing.T) {
			path := testkit.Shared(t, "recordio/"+name)
			if want.Images == 0 {
				testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, path), "found no images", name)
				return
			}
			withoutIndex := testkit.Files(t, map[string][]byte{"data": testkit.Read(t, path)}) + "/data"
			for _, path := range []string{path, withoutIndex} {
				d := loadertest.Open(t, loader.Options{}, path)
				samples, failures := loadertest.ReadAll(t, d, 1)
				c, payload := loadertest.Inspect(t, d), 0
				for _, s := range samples {
					payload += len(s.Data)
				}
				if c.Images != want.Images || d.Info().Images != want.Images || len(samples) != want.Images || payload != want.Payload || len(failures)+len(c.Warnings) > 0 {
					t.Errorf("%d samples of %d bytes, failures %v, %+v", len(samples), payload, failures, c)
				}
				for got, want := range map[*loader.Entry]end{&c.First: want.First, &c.Last: want.Last} {
					if want.Payload > 0 && (!slices.Equal(got.Label, want.Label) || got.Name != fmt.Sprintf("%s at byte %d", path, want.Offset)) {
						t.Errorf("%+v, want %+v", got, want)
					}
				}
			}
		})
	}
}

func TestAnySpansGiveEveryRecordOnce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for round := range 40 {
		files := map[string][]byte{}
		var want []float64
		var wantPayloads [][]byte
		for n := range 1 + rng.IntN(3) {
			records, labels := numbered(rng, len(want), 1+rng.IntN(40), 1<<(4+rng.IntN(14)))
			rec, idx := testkit.RecordIO(records...)
			if files[fmt.Sprintf("part%d.rec", n)], want = rec, append(want, labels...); round%2 == 0 {
				files[fmt.Sprintf("part%d.idx", n)] = idx
			}
			for _, record := range records {
				wantPayloads = append(wantPayloads, record[24:])
			}
		}
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, files))
		if c := loadertest.Inspect(t, d); c.Images != len(want) || c.Classes != len(want) || d.Info().Images != len(want) || (d.Info().Order == "shuffle") != (round%2 == 0) {
			t.Fatalf("%+v and %+v, want %d images", c, d.Info(), len(want))
		}
		for _, span := range []int{1, 2, 7, 1000} {
			samples, failures := loadertest.ReadAll(t, d, span)
			samePayloads := slices.EqualFunc(samples, wantPayloads, func(s loader.Sample, want []byte) bool { return bytes.Equal(s.Data, want) })
			if !slices.Equal(loadertest.Labels(samples), want) || !samePayloads || failures != nil {
				t.Fatalf("round %d, spans of %d: labels %v, failures %v", round, span, loadertest.Labels(samples), failures)
			}
		}
	}
}

func TestSeveralFilesAndSplits(t *testing.T) {
	one, _ := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 1))
	two, _ := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 2))
	folder := testkit.Files(t, map[string][]byte{"train.rec.part000": one, "x_val.rec": two, "property": []byte("2,112,112")})
	for _, c := range []struct {
		set   string
		paths []string
		want  []float64
	}{
		{"", []string{folder}, []float64{1, 2}},
		{"val", []string{folder}, []float64{2}},
		{"", []string{folder + "/x_val.rec;" + folder + "/train.rec.part000"}, []float64{2, 1}},
	} {
		if samples, _ := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{Set: c.set}, c.paths...), 1); !slices.Equal(loadertest.Labels(samples), c.want) {
			t.Errorf("%v, set %q: %v, want %v", c.paths, c.set, loadertest.Labels(samples), c.want)
		}
	}
	testkit.WantText(t, loadertest.Warnings(loadertest.Open(t, loader.Options{}, folder)), "several splits")
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{Set: "test"}, folder), `set "test"`, "x_val.rec")
}

func TestLabelVectorsAndImagelessRecords(t *testing.T) {
	boxes := make([]float32, 3000)
	boxes[2999] = 0.1
	rec, idx := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 4, 5), testkit.ImageRecord(loadertest.TinyJPEG, boxes...), testkit.ImageRecord(nil, 1, 3), testkit.ImageRecord(nil, 3, 4))
	folder := testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": idx, "b.rec": rec})
	for _, name := range []string{"/a.rec", "/b.rec"} {
		d := loadertest.Open(t, loader.Options{}, folder+name)
		samples, failures := loadertest.ReadAll(t, d, 1)
		c := loadertest.Inspect(t, d)
		if len(samples) != 2 || failures != nil || d.Info().Images != 2 || c.Images != 2 || c.Classes != 0 || len(c.Warnings) > 0 ||
			!slices.Equal(c.First.Label, []float64{4, 5}) || c.Last.Label[2999] != 0.1 || !bytes.Equal(samples[1].Data, loadertest.TinyJPEG) {
			t.Errorf("%s: %d samples, failures %v, %d images, warnings %v", name, len(samples), failures, c.Images, c.Warnings)
		}
	}
}

func TestDamageCostsOnlyItsRecordAndIsReportedOnce(t *testing.T) {
	records, labels := numbered(rand.New(rand.NewPCG(2, 2)), 0, 12, 300)
	whole, _ := testkit.RecordIO(records...)
	for victim := 1; victim < len(records); victim++ {
		before, _ := testkit.RecordIO(records[:victim]...)
		broken := slices.Clone(whole)
		broken[len(before)] = 0
		if victim == len(records)-1 {
			broken = whole[:len(before)+20]
		}
		d := loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a.rec": broken}))
		place := fmt.Sprintf("a.rec at byte %d:", len(before))
		for _, span := range []int{1, 3, 100} {
			samples, failures := loadertest.ReadAll(t, d, span)
			if !slices.Equal(loadertest.Labels(samples), slices.Delete(slices.Clone(labels), victim, victim+1)) || len(failures) != 1 || !strings.Contains(failures[0], place) {
				t.Errorf("record %d, spans of %d: read %v, failures %v", victim, span, loadertest.Labels(samples), failures)
			}
		}
		testkit.WantText(t, strings.Join(loadertest.Inspect(t, d).Warnings, ""), "1 record", place)
	}
}

func TestABadIndexIsNeverTrusted(t *testing.T) {
	records, labels := numbered(rand.New(rand.NewPCG(3, 3)), 0, 20, 300)
	rec, _ := testkit.RecordIO(records...)
	_, shifted := testkit.RecordIO(records[1:]...)
	_, longer := testkit.RecordIO(append(records, records...)...)
	for want, idx := range map[string][]byte{"has none": shifted, "has only": longer, "line 1": []byte("key,offset"), "no records": {}} {
		folder := testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": idx})
		d := loadertest.Open(t, loader.Options{}, folder+"/a.rec")
		testkit.WantText(t, loadertest.Warnings(d), "a.idx", want, "not used")
		if samples, _ := loadertest.ReadAll(t, d, 5); !slices.Equal(loadertest.Labels(samples), labels) {
			t.Errorf("%s: read %v", want, loadertest.Labels(samples))
		}
		testkit.WantError(t, loadertest.OpenError(t, loader.Options{Index: folder + "/a.idx"}, folder+"/a.rec"), "a.idx", want)
	}

	_, partial := testkit.RecordIO(records[:5]...)
	folder := testkit.Files(t, map[string][]byte{"a.rec": rec, "subset": partial})
	d := loadertest.Open(t, loader.Options{Index: folder + "/subset"}, folder+"/a.rec")
	if samples, _ := loadertest.ReadAll(t, d, 2); !slices.Equal(loadertest.Labels(samples), labels[:5]) {
		t.Errorf("an index of a part gave %v", loadertest.Labels(samples))
	}
	testkit.WantText(t, loadertest.Warnings(d), "only a part")
}

func TestALargeFileWithoutAnIndexIsEstimatedFromAllOver(t *testing.T) {
	// The second half has records four times as large, so its beginning alone would mislead.
	rng := rand.New(rand.NewPCG(4, 4))
	folder := t.TempDir()
	appendNumbered(t, folder+"/a.rec", rng, 0, 8000, 4000)
	appendNumbered(t, folder+"/a.rec", rng, 8000, 8000, 16000)
	d := loadertest.Open(t, loader.Options{}, folder)
	if info := d.Info(); !info.Estimated || math.Abs(float64(info.Images)/16000-1) > 0.1 {
		t.Errorf("estimated %v, %d images; want about 16,000", info.Estimated, info.Images)
	}
	if c := loadertest.Inspect(t, d); c.Images != 16000 || c.First.Label[0] != 0 || c.Last.Label[0] != 15999 {
		t.Errorf("%+v", c)
	}
}

func TestADamagedStartOrLengthLosesOnlyItsOwnRecord(t *testing.T) {
	record := testkit.ImageRecord(loadertest.TinyJPEG[:40], 1)
	whole, _ := testkit.RecordIO(slices.Repeat([][]byte{record}, 9)...)
	size := len(whole) / 9
	for at, want := range map[int]string{0: "at byte 0: damaged", 2*size + 5: "damaged"} {
		rec := slices.Clone(whole)
		rec[at]++
		samples, failures := loadertest.ReadAll(t, loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a.rec": rec})), 100)
		if len(samples) < 8 || len(failures) != 1 || !strings.Contains(failures[0], want) {
			t.Errorf("byte %d changed: %d samples, failures %v", at, len(samples), failures)
		}
	}
}

func TestThePartsOfARecAreFoundAmongManyOtherFiles(t *testing.T) {
	rec, _ := testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 1))
	files := map[string][]byte{"train.rec.part000": rec}
	for i := range recordio.MaxOtherFiles {
		files[fmt.Sprint(i, ".npy")] = nil
	}
	if info := loadertest.Open(t, loader.Options{}, testkit.Files(t, files)).Info(); info.Kind != "recordio" || info.Images != 1 {
		t.Errorf("%+v", info)
	}
}

func TestInspectFindsAStaleOffsetThatOpeningMissed(t *testing.T) {
	rec, idx := testkit.RecordIO(slices.Repeat([][]byte{testkit.ImageRecord(loadertest.TinyJPEG[:40], 1)}, 100)...)
	stale := strings.ReplaceAll(strings.Replace(string(idx), "\n3\t216\n", "\n3\t220\n", 1), "\n", "\r")
	c := loadertest.Inspect(t, loadertest.Open(t, loader.Options{}, testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": []byte(stale)})))
	testkit.WantText(t, strings.Join(c.Warnings, ""), "stale", "1 image")
}

func TestRecordIOIsCutWhereMXNetCutsIt(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 1))
	for range 30 {
		files, starts, bytes := map[string][]byte{}, []int{}, 0
		for file := range 1 + rng.IntN(3) {
			records, _ := numbered(rng, len(starts), 26+rng.IntN(20), 1+rng.IntN(400))
			rec, idx := testkit.RecordIO(records...)
			files[fmt.Sprint(file, ".rec")], files[fmt.Sprint(file, ".idx")] = rec, idx
			for line := range strings.Lines(string(idx)) {
				offset, err := strconv.Atoi(strings.Fields(line)[1])
				testkit.Check(t, err)
				starts = append(starts, bytes+offset)
			}
			bytes += len(rec)
		}
		slices.Sort(starts)
		folder, count := testkit.Files(t, files), 1+rng.IntN(5)
		for _, withoutIndex := range []bool{false, true} {
			want := make([][]float64, count)
			for record, start := range starts {
				part := record / ((len(starts) + count - 1) / count)
				if withoutIndex {
					part = start / (((bytes+count-1)/count + 3) / 4 * 4)
				}
				want[part] = append(want[part], float64(record))
			}
			for index, shard := range loadertest.WantCover(t, loadertest.Open(t, loader.Options{WithoutIndex: withoutIndex}, folder+"/*.rec"), count) {
				if samples, _ := loadertest.ReadAll(t, shard, 4); !slices.Equal(loadertest.Labels(samples), want[index]) {
					t.Fatalf("part %d of %d, without an index %v: %v, want %v", index, count, withoutIndex, loadertest.Labels(samples), want[index])
				}
			}
		}
	}
}

func TestAShardOfALargeFileIsEstimatedFromItsOwnBytes(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 3))
	path := t.TempDir() + "/a.rec"
	appendNumbered(t, path, rng, 0, 20_000, 4000)
	appendNumbered(t, path, rng, 0, 2_000, 40_000)
	d := loadertest.Open(t, loader.Options{}, path)
	for index := range 2 {
		shard, err := d.Shard(t.Context(), index, 2)
		testkit.Check(t, err)
		if ratio := float64(shard.Info().Images) / float64(loadertest.Inspect(t, shard).Images); !shard.Info().Estimated || ratio < 0.8 || ratio > 1.25 {
			t.Errorf("shard %d: the estimate is %v times the count", index, ratio)
		}
	}
}

func TestShardsOfThePublicFilesCoverThem(t *testing.T) {
	for _, name := range []string{"made/mixed.rec", "made/multipart.rec", "made/png.rec", "made/insightface/train.rec", "real/detection.rec", "real/gray28.rec", "real/helmet.rec"} {
		for _, withoutIndex := range []bool{false, true} {
			loadertest.WantCover(t, loadertest.Open(t, loader.Options{WithoutIndex: withoutIndex}, testkit.Shared(t, "recordio/"+name)), 2)
		}
	}
}

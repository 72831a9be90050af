package recordio

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func inMemory(data []byte) File { return File{ReaderAt: bytes.NewReader(data), Size: int64(len(data))} }

func TestPublicFilesReadAsDmlcReadsThem(t *testing.T) {
	type answer struct {
		Records int
		SHA256  string `json:"records_sha256"`
	}
	for name, want := range testkit.Expected[answer](t, "recordio") {
		f, hash, count := inMemory(testkit.Read(t, testkit.Shared(t, "recordio/"+name))), sha256.New(), 0
		var buffer []byte
		for offset := int64(0); offset < f.Size; count++ {
			record, err := f.Read(offset, &buffer, 0, math.MaxInt32)
			testkit.Check(t, err)
			hash.Write(record.Data)
			offset = record.Next
		}
		if got := (answer{count, hex.EncodeToString(hash.Sum(nil))}); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

func TestRecordsSurviveAnyCutsGuessAndLimit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		records := make([][]byte, 1+rng.IntN(6))
		for i := range records {
			for range rng.IntN(12) {
				records[i] = append(records[i], []string{magic, magic, "data", "odd"}[rng.IntN(4)]...)
			}
		}
		rec, idx := testkit.RecordIO(records...)
		offsets, err := parseIndex(string(idx))
		testkit.Check(t, err)
		f, ends := inMemory(rec), slices.Concat(offsets[1:], []int64{int64(len(rec))})
		var buffer []byte
		for i, want := range records {
			keep := rng.IntN(70)
			got, err := f.Read(offsets[i], &buffer, rng.IntN(120), keep)
			testkit.Check(t, err)
			if !bytes.Equal(got.Data, want[:min(keep, len(want))]) || got.Size != len(want) || got.Next != ends[i] {
				t.Fatalf("record %q, keeping %d: %+v", want, keep, got)
			}
		}
		for from := int64(0); from < f.Size; from += 4 {
			to := from + rng.Int64N(f.Size-from+1)
			want := to
			if i, _ := slices.BinarySearch(offsets, from); i < len(offsets) {
				want = min(offsets[i], to)
			}
			if got, err := f.Sync(from, to, make([]byte, 16+4*rng.IntN(8))); err != nil || got != want {
				t.Fatalf("Sync(%d, %d) among %v is %d, %v", from, to, offsets, got, err)
			}
		}
	}
}

func TestBrokenFramesAreNamed(t *testing.T) {
	whole, _ := testkit.RecordIO([]byte("head" + magic + "tail"))
	longLength := append([]byte(magic+"\x00\x00\x20\x01"), make([]byte, 20<<20)...)
	for want, data := range map[string][]byte{
		"no record starts here":           whole[12:],
		"the record has 4 bytes":          whole[:22],
		"the file ends before byte 20":    whole[:12],
		"next part is missing at byte 12": slices.Concat(whole[:12], whole),
		"does not lead to another record": longLength,
	} {
		var buffer []byte
		_, err := inMemory(data).Read(0, &buffer, 0, math.MaxInt32)
		testkit.WantError(t, err, want)
		if cap(buffer) > 1024 {
			t.Errorf("%s: %d bytes were allocated", want, cap(buffer))
		}
	}
}

func TestIndexesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"7\t80\n3\t0\n", "7\t80\r\n\r\n3\t0", "\xef\xbb\xbf7 80 \n 3 \t 0\n3\t0\n",
		"\xff\xfe7\x00\t\x008\x000\x00\n\x003\x00\t\x000\x00",
	} {
		if got, err := parseIndex(text); err != nil || !slices.Equal(got, []int64{0, 80}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"0\t0\n80\n", "0\t0\n1\t-4", "0\t0\n1\t1.0\tcat.jpg", "0\t0\n" + strings.Repeat("1", 1<<17)} {
		_, err := parseIndex(text)
		testkit.WantError(t, err, "line 2")
	}
}

func FuzzRead(f *testing.F) {
	rec, _ := testkit.RecordIO(testkit.ImageRecord([]byte("abcd"+magic+"efg"), 1, 2), testkit.ImageRecord(nil, 1))
	f.Add(rec, uint16(0), uint8(40))
	f.Fuzz(func(t *testing.T, data []byte, offset uint16, guess uint8) {
		var buffer []byte
		record, err := inMemory(data).Read(int64(offset), &buffer, int(guess), math.MaxInt32)
		if err != nil {
			return
		}
		if record.Size != len(record.Data) || record.Next <= int64(offset) {
			t.Fatalf("%+v", record)
		}
		if image, err := ParseImage(record); err == nil && len(image.AppendLabel(nil, record)) == 0 {
			t.Fatal("an image has no label")
		}
	})
}

func parseIndex(text string) ([]int64, error) {
	return ParseIndex(strings.NewReader(text), int64(len(text)))
}

func FuzzParseIndex(f *testing.F) {
	f.Add("1\t40\n0\t0\n")
	f.Fuzz(func(t *testing.T, text string) {
		if offsets, err := parseIndex(text); err == nil && (!slices.IsSorted(offsets) || len(offsets) > 0 && offsets[0] < 0) {
			t.Fatal(offsets)
		}
	})
}

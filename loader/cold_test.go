package loader

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

// Sizes on both sides of a block's end are where a direct read goes wrong.
func TestColdReadsGiveTheSameBytes(t *testing.T) {
	files, rng := map[string][]byte{}, rand.NewChaCha8([32]byte{1})
	var records [][]byte
	for i, size := range []int{1000, 4095, 4096, 4097, 8192, 3 << 20, 700} {
		data := make([]byte, size)
		_, _ = rng.Read(data)
		copy(data, tinyJPEG)
		files["folder/"+string(rune('a'+i))+".jpg"], records = data, append(records, testkit.ImageRecord(data, 1))
	}
	files["a.rec"], files["a.idx"] = testkit.RecordIO(records...)
	files["bare.rec"] = files["a.rec"]
	root := testkit.Files(t, files)
	for _, name := range []string{"folder", "a.rec", "bare.rec"} {
		for _, refused := range []bool{false, true} {
			d := mustOpen(t, Options{}, filepath.Join(root, name))
			if f, ok := d.format.(*imageFiles); ok {
				f.refused.Store(refused)
			} else {
				d.format.(*recordFiles).files[0].refused.Store(refused)
			}
			want, _ := readAll(t, d, 1)
			observed, evicted := 0, false
			reader, err := d.NewReaderWith(ReadOptions{Cold: true, Observe: func(a Access) { observed, evicted = observed+a.Bytes, a.Evicted }})
			testkit.Check(t, err)
			for _, span := range []int{1, d.Units()} {
				var s Sample
				count := 0
				for first := 0; first < d.Units(); first += span {
					for reader.Select(first, first+span); reader.Next(&s) == nil; count++ {
						if !bytes.Equal(s.Data, want[count].Data) {
							t.Fatalf("%s: image %d differs", name, count)
						}
					}
				}
				if count != len(records) || observed < 3<<20 || refused && !evicted {
					t.Errorf("%s: %d images, %d bytes, evicted %v", name, count, observed, evicted)
				}
			}
		}
	}
}

func TestAFileSystemWithoutDirectReadsIsStillRead(t *testing.T) {
	const path = "/proc/version" // procfs refuses them
	if _, err := os.Stat(path); err != nil {
		t.Skip(err)
	}
	reader := fileReader{ReadOptions{Cold: true}, &directSupport{}, limit.Limits{}.Complete()}
	if _, err := reader.read(path, new([]byte)); err != nil || reader.support.available() {
		t.Errorf("error %v, direct reads available: %v", err, reader.support.available())
	}
}

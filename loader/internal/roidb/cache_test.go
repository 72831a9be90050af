package roidb

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
)

var fixtures = []string{"../../testdata/named_roidb.pkl", "../../testdata/unnamed_roidb.pkl", "../../testdata/mtcnn_roidb.pkl"}

func read(data []byte) (*Cache, error) {
	return Read(bytes.NewReader(data), int64(len(data)), &limit.Budget{Limits: limit.Limits{InflatedBytes: 1 << 28}.Complete()})
}

func TestNothingInAPickleIsExecuted(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	c, err := read([]byte("(l(dS'image'\nS'a.jpg'\nsS'boxes'\ncos\nsystem\n(S'touch " + mark + "'\ntRsa."))
	if _, absent := os.Stat(mark); err != nil || c.Names.At(0) != "a.jpg" || absent == nil {
		t.Errorf("%+v, %v, the command left its mark: %v", c, err, absent == nil)
	}
}

func TestEveryCutOfACacheFails(t *testing.T) {
	for _, path := range fixtures {
		data := testkit.Read(t, path)
		for end := range data {
			_, err := read(data[:end])
			testkit.WantError(t, err, "at byte", "ends early")
		}
	}
	for data, want := range map[string]string{"\x80\x02}.": "no list", "\x80\x02]K\x01a.": "entry 0", "\x80\x02\xff": "no opcode", "\x80\x02\x8a\x00.": "cannot be read"} {
		_, err := read([]byte(data))
		testkit.WantError(t, err, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range fixtures {
		f.Add(testkit.Read(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, err := read(data); err == nil && (c.Names.Len() == 0 || c.Labels != nil && len(c.Labels) != c.Names.Len()) {
			t.Fatalf("%+v", c)
		}
	})
}

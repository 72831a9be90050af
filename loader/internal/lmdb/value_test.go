package lmdb

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
)

const gif = "GIF89a"

func unwrapText(value string) (*format.Sample, error) {
	s := &format.Sample{Buffer: []byte(value)}
	_, err := unwrap(s.Buffer, s, limit.Limits{InflatedBytes: 1 << 24}.Complete())
	return s, err
}

func TestNothingInAPickleIsExecuted(t *testing.T) {
	mark := filepath.Join(t.TempDir(), "ran")
	s, err := unwrapText("\x80\x03C\x06" + gif + "cos\nsystem\n(S'touch " + mark + "'\ntR\x86.")
	if _, absent := os.Stat(mark); err != nil || string(s.Data) != gif || !errors.Is(s.LabelErr, errLabel) || absent == nil {
		t.Errorf("%+v, %v, the command left its mark: %v", s, err, absent == nil)
	}
}

func TestOneOfSeveralNumbersIsNotTakenForTheLabel(t *testing.T) {
	s, err := unwrapText("\x93\xc4\x06" + gif + "\x01\x02")
	if err != nil || len(s.Label) > 0 || !errors.Is(s.LabelErr, errLabel) {
		t.Errorf("%+v, %v", s, err)
	}
}

func FuzzUnwrap(f *testing.F) {
	f.Add("\x80\x03C\x06" + gif + "K\x01\x86.")
	f.Add("\x82\xa5image\xc4\x06" + gif + "\xa5label\x92\x01\x02")
	f.Add("\x08\x03\x10\x01\x18\x02\x22\x06abcdef\x28\x01")
	f.Fuzz(func(t *testing.T, value string) {
		s, err := unwrapText(value)
		if err == nil && (len(s.Data) == 0 || s.Width > 0 && len(s.Data) != s.Width*s.Height*s.Channels) {
			t.Fatalf("%+v", s)
		}
	})
}

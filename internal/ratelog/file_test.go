package ratelog

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/iobound/iobound/internal/testkit"
)

func TestLogsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const log = "1234 images/sec\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(log))
	testkit.Check(t, err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write([]byte(log))
	testkit.Check(t, errors.Join(err, w.Close()))
	// The part of the long log that is read begins within the first number.
	blanks := strings.Repeat(strings.Repeat(" ", 1023)+"\n", tailBytes/1024)
	long := "991 images/sec\n" + blanks[len(log)+len("1 images/sec\n"):] + log
	files := map[string][]byte{"bom": []byte("\ufeff" + log), "utf16": wide, "gzip": packed.Bytes(), "latin1": []byte("caf\xe9 " + log), "long": []byte(long)}
	folder := testkit.Files(t, files)
	for name := range files {
		p := NewParser(Options{})
		testkit.Check(t, p.ReadFile(t.Context(), filepath.Join(folder, name), time.Minute))
		if got := summary(p.Reading(Scope{})); got != "1234" {
			t.Errorf("%s gives %s", name, got)
		}
	}
	folder = testkit.Files(t, map[string][]byte{"cut": packed.Bytes()[:20]})
	for name, want := range map[string]string{"cut": "check that the file is whole", "": "it is a folder", "absent": "no such file"} {
		testkit.WantError(t, NewParser(Options{}).ReadFile(t.Context(), filepath.Join(folder, name), time.Minute), want)
	}
}

func TestTheTailOfALongLogInUTF16StartsAtALine(t *testing.T) {
	// The tail begins within this line's number.
	const first = "\xff\xfe9\x009\x001\x002\x003\x00\n\x00"
	log := first + strings.Repeat("7\x00\n\x00", (tailBytes-8)/4)
	start := make([]byte, 4)
	_, err := io.ReadFull(tail(strings.NewReader(log), int64(len(log))), start)
	if err != nil || string(start) != "7\n7\n" {
		t.Errorf("it starts with %q, %v", start, err)
	}
}

func TestAPipeThatNobodyWritesToDoesNotHang(t *testing.T) {
	path, p := filepath.Join(t.TempDir(), "pipe"), NewParser(Options{})
	testkit.Check(t, syscall.Mkfifo(path, 0o600))
	testkit.Check(t, p.ReadFile(t.Context(), path, 10*time.Millisecond))
	testkit.WantText(t, summary(p.Reading(Scope{})), "no lines at all")
}

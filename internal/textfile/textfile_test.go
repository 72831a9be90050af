package textfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/iobound/iobound/internal/testkit"
)

func TestLinesAsPeopleSaveThem(t *testing.T) {
	for name, saved := range map[string]string{
		"LF":        "é\n\nb\n",
		"CRLF":      "é\r\n\r\nb\r\n",
		"CR":        "é\r\rb",
		"UTF-8 BOM": "\ufeffé\n\nb",
		"UTF-16LE":  "\xff\xfe\xe9\x00\n\x00\n\x00b\x00",
		"UTF-16BE":  "\xfe\xff\x00\xe9\x00\n\x00\n\x00b",
	} {
		var got []string
		lines := NewLines(iotest.OneByteReader(strings.NewReader(saved)))
		for lines.Scan() {
			got = append(got, lines.Text())
		}
		testkit.Check(t, lines.Err())
		if want := []string{"é", "", "b"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

// A file's name in a list need not be UTF-8.
func TestOtherBytesPassUnchanged(t *testing.T) {
	const latin1 = "caf\xe9.jpg"
	testkit.Check(t, iotest.TestReader(NewReader(strings.NewReader(latin1)), []byte(latin1)))
}

func TestACutSourceIsNotTakenForAWholeOne(t *testing.T) {
	cut := io.MultiReader(strings.NewReader("some text"), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := io.ReadAll(NewReader(cut)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

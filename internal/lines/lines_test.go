package lines

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/iobound/iobound/internal/testkit"
)

func TestRedrawsAndColoursBecomePlainLines(t *testing.T) {
	text := "one\r\n\n\x1b[1m2/5\x1b[0m \x1b[32mbar\x1b[0m\b\b\b\r\x1b[K3/5  \x1b]0;title\a\r  indented\ttab"
	var got []string
	testkit.Check(t, Each(iotest.OneByteReader(strings.NewReader(text)), func(line string) { got = append(got, line) }))
	if want := []string{"one", "2/5 bar", "3/5", "  indented\ttab"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}

func TestALineOfUTF16ComesBeforeThePipeIsClosed(t *testing.T) {
	r, w := io.Pipe()
	go func() { _, _ = w.Write([]byte("\xff\xfeo\x00k\x00\n\x00")) }()
	var got string
	testkit.Check(t, Each(r, func(line string) {
		got = line
		_ = w.Close()
	}))
	if got != "ok" {
		t.Errorf("got %q", got)
	}
}

func TestAnEndlessLineIsCut(t *testing.T) {
	total := 0
	testkit.Check(t, Each(strings.NewReader(strings.Repeat("x", 10*maxBytes)), func(line string) {
		if total += len(line); len(line) > 2*maxBytes {
			t.Errorf("a line of %d bytes", len(line))
		}
	}))
	if total != 10*maxBytes {
		t.Errorf("%d bytes came through", total)
	}
}

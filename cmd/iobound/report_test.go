package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestASavedResultIsRedrawnAsItWas(t *testing.T) {
	old := testkit.Read(t, "../../bench/result/testdata/format1.json")
	withPictures(t)
	inWorkspace(t)
	first := succeed(t, brief+"data/pets --gpu-rate 1e6 --out first")
	if again := succeed(t, "report first --out again"); strings.Replace(again.stdout, "again/", "first/", 1) != first.stdout {
		t.Errorf("%s\nwas\n%s", again.stdout, first.stdout)
	}
	for _, name := range []string{"/report.png", "/report.html"} {
		if !bytes.Equal(testkit.Read(t, "first"+name), testkit.Read(t, "again"+name)) {
			t.Errorf("%s differs", name)
		}
	}
	testkit.Check(t, os.WriteFile("old.json", append([]byte("\ufeff"), old...), 0o644))
	testkit.WantText(t, succeed(t, "report old.json first/result.json").stdout, "8,361 img/s ±1%", "1,000,000 img/s (248.", "old.json: This machine can load data fast enough")
	testkit.WantText(t, string(testkit.Read(t, defaultOut+"/report.html")), "2 runs side by side")

	testkit.Check(t, os.WriteFile("edited.json", bytes.Replace(old, []byte(`"demand"`), []byte(`"other"`), 1), 0o644))
	for line, want := range map[string]string{"report": "needs 1 to", "report data": "data: no such file", "report old.json data/train.idx": "train.idx: not a result", "report edited.json": "rests on demand"} {
		o := iobound(t, line)
		if testkit.WantText(t, o.stderr, want); o.status != exitUnusable || o.stdout != "" {
			t.Errorf("%s: %+v", line, o)
		}
	}
}

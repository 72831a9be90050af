package yolo

import (
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/limit"
)

func FuzzReadConfig(f *testing.F) {
	f.Add("path: x\ntrain: &a [a, ../b/c]\nval: *a\nimgsz: [480, 640]\nnames: {0: cat}\n")
	f.Add("0 0.5 0.5 0.1 0.1\n")
	f.Fuzz(func(t *testing.T, text string) {
		if boxes, _ := readBoxes(strings.NewReader(text), 0); boxes > len(text) {
			t.Fatalf("%d boxes", boxes)
		}
		c, err := readConfig(strings.NewReader(text), limit.Limits{}.Complete())
		if err != nil {
			return
		}
		for _, entry := range c.sets["train"] {
			if c.side < 1 || c.side > maxSide || (&dataset{config: c}).candidates(entry) == nil {
				t.Fatalf("%+v", c)
			}
		}
	})
}

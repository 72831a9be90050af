package imagelist

import (
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/limit"
)

func FuzzReadJSONLines(f *testing.F) {
	f.Add(`{"file_name": "a.jpg", "label": "cat", "split": "train", "x": {"mask_file_names": ["m.png"]}}` + "\n" + `{"image": "b.jpg", "label": [1], "objects": [1]}`)
	f.Fuzz(func(t *testing.T, text string) {
		l, err := ReadJSONLines(strings.NewReader(text), "", &limit.Budget{Limits: limit.Limits{}.Complete()})
		if err != nil {
			return
		}
		for row := range l.Rows(nil) {
			if l.Names.At(row) == "" || l.Splits != nil && len(l.Splits) != l.Names.Len() {
				t.Fatalf("%s has no name or no split, and %v and %v", l.Line(row), l.Label(row), l.Others.At(row))
			}
			l.Label(row)
		}
	})
}

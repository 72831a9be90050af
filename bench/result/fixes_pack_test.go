package result

import (
	"fmt"
	"testing"
)

func TestPackingIsAdvisedAsItWasTried(t *testing.T) {
	const command = "iobound pack a b"
	for _, c := range []struct {
		data Dataset
		e    Experiment
		want string
	}{
		{Dataset{}, Experiment{Name: "pack", Format: "tar", Code: command}, "3.0 Pack the images into tar shards, and stream them with WebDataset (iobound pack a b)"},
		{Dataset{}, Experiment{Name: "resize", Format: "tar", Code: command}, "3.0 Resize the images beforehand (iobound pack a b), and read them in chunks"},
		// Smaller files take as long to open.
		{Dataset{}, Experiment{Name: "resize", Format: "folder", Code: command}, "1.5 Resize the images beforehand (iobound pack a b)"},
		{Dataset{HasBoxes: true}, Experiment{Name: "resize", Format: "folder"},
			"1.5 Resize the images beforehand, to a short side of 256 px, and scale any boxes in pixels with them"},
		// These were saved without a format.
		{Dataset{}, Experiment{Name: "pack"}, "3.0 Pack the images into RecordIO and read it in chunks"},
		{Dataset{}, Experiment{Name: "resize"}, "3.0 Resize the images beforehand, to a short side of 256 px, and read them in chunks from RecordIO"},
	} {
		r := busyMachine(9000)
		diskOf(1000, "cold")(r)
		r.Storage.ColdDetail.OpenMillis = &Latency{P50: 2}
		r.Storage.ColdDetail.ReadMillis = &Latency{P50: 1}
		r.Dataset.HasBoxes = c.data.HasBoxes
		c.e.ShortSide = 256
		c.e.Cold = new(around(3000))
		r.Experiments = []Experiment{c.e}
		if f := Judge(r).Fixes[0]; fmt.Sprintf("%.1f %s", f.Gain, f.Setting) != c.want || f.Code != c.e.Code {
			t.Errorf("%+v, want %s", f, c.want)
		}
	}
}

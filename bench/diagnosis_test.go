package bench

import (
	"bytes"
	"image/jpeg"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/testkit"
)

func TestARunHoldsADiagnosisAndLeavesNoTrialFiles(t *testing.T) {
	config, scratch := quick(t), t.TempDir()
	config.Demand, config.Scratch, config.Decode.Pixels = stated(1e9), scratch, "float32"
	config.Readers = 1 // more could read all that the brief trials need beforehand
	r := mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(20))), config)
	var names []string
	for _, e := range r.Experiments {
		names = append(names, e.Name)
	}
	onDisk := !host.FileSystemOf(scratch).InMemory()
	if left, _ := os.ReadDir(scratch); len(left) > 0 || onDisk && strings.Join(names, " ") != "uint8 pack resize" {
		t.Errorf("tried %q, and left %v", names, left)
	}
	s, p := r.Storage, r.Dataset.Profile
	if len(s.Orders) != 3 || len(s.Readers) != 4 || s.ColdDetail.OpenMillis.P99 < s.ColdDetail.OpenMillis.P50 || r.Paced.WaitShare < 0.9 || len(r.Pipeline.Stages) != 2 {
		t.Errorf("%+v, %+v, %+v", s, r.Paced, r.Pipeline.Stages)
	}
	if split := r.Pipeline.CPUMillis; math.Abs(split.Read+split.Decode+split.Resize-r.Pipeline.CPUMillisPerImage) > 1e-9 || split.Resize <= 0 {
		t.Errorf("%+v of %v", split, r.Pipeline.CPUMillisPerImage)
	}
	thumbnail, err := jpeg.Decode(bytes.NewReader(p.Thumbnails[0].JPEG))
	if err != nil || thumbnail.Bounds().Dx() != 4 || p.Codecs["JPEG"] != 20 || p.Width != [3]int{16, 16, 16} {
		t.Errorf("%+v, %v", p, err)
	}
	if config.NoThumbnails = true; mustRun(t, benchtest.Open(t, testkit.Files(t, testkit.Levels(2))), config).Dataset.Profile.Thumbnails != nil {
		t.Error("thumbnails that were not wanted")
	}
}

package decode

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"testing"

	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/internal/testkit"
)

func TestEveryKindOfLargeImageWaitsForMemoryAndGivesItBack(t *testing.T) {
	const side = 1500
	var grey bytes.Buffer
	testkit.Check(t, png.Encode(&grey, image.NewGray(image.Rect(0, 0, side, side))))
	sources := map[string]Source{
		"JPEG": {Data: testkit.JPEG(side, side, 1)}, "PNG": {Data: grey.Bytes()},
		"raw": {Data: make([]byte, side*side), Width: side, Height: side, Channels: 1},
	}
	defer memory.Limit(1 << 20)()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, engine := range engines() {
		d := newDecoder(t, engine, "none")
		mustDecode(t, d, testkit.JPEG(8, 8, 1), 0)
		for kind, source := range sources {
			used := 0
			jobs := []Job{
				{Source: source, Tensor: &Tensor{}, Context: ended},
				{Source: Source{Data: testkit.JPEG(500, 375, 1)}, Tensor: &Tensor{}, Context: ended},
				{Source: source, Tensor: &Tensor{}, Use: func(t *Tensor) { used = len(t.Data) }},
			}
			d.Submit(jobs[:2], func() {})
			d.Submit(jobs[2:], func() {})
			if !errors.Is(jobs[0].Err, context.Canceled) || jobs[1].Err != nil {
				t.Errorf("%s, %s: without a turn, the large one gave %v and the small one %v", engine, kind, jobs[0].Err, jobs[1].Err)
			}
			if kept := cap(jobs[2].Tensor.Data) + cap(d.pixels.Pix); jobs[2].Err != nil || used != 3*side*side || kept > 0 {
				t.Errorf("%s, %s: %d bytes were used and %d kept: %v", engine, kind, used, kept, jobs[2].Err)
			}
		}
	}
}

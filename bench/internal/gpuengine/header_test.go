package gpuengine

import (
	"bytes"
	"image"
	"image/jpeg"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestOnlyWholePlainJPEGsGoToTheGPU(t *testing.T) {
	good := testkit.Read(t, fixtures+"formats/444.jpg")
	frame := bytes.Index(good, []byte{0xff, baselineFrame})
	changed := func(at int, to ...byte) []byte { return slices.Concat(good[:at], to, good[at+len(to):]) }
	with := func(segment string) []byte { return slices.Concat(good[:2], []byte(segment), good[2:]) }
	for name, c := range map[string]struct {
		data  []byte
		plain bool
	}{
		"plain":                    {good, true},
		"bytes after the end":      {append(bytes.Clone(good), 0, 0xff, 1), true},
		"Adobe's YCbCr":            {with("\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x01"), true},
		"Adobe's RGB":              {with("\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"), false},
		"cut, with a thumbnail":    {with("\xff\xe1\x00\x06\xff\xd8\xff\xd9")[:len(good)-9], false},
		"a marker in the scan":     {changed(len(good)-40, 0xff, 0xc4), false},
		"components named R, G, B": {changed(frame+10, 'R'), false},
		"4:1:1":                    {changed(frame+11, 0x41), false},
		"12 bits":                  {changed(frame+4, 12), false},
		"arithmetic coding":        {changed(frame+1, 0xc9), false},
	} {
		if size, plain := plainJPEG(c.data); plain != c.plain || plain && size != image.Pt(56, 40) {
			t.Errorf("%s: %v, %v", name, size, plain)
		}
	}
	for length := range good {
		if _, plain := plainJPEG(good[:length]); plain {
			t.Fatalf("%d of %d bytes pass for a whole image", length, len(good))
		}
	}
}

// A wrong size would let nvJPEG write past its buffer.
func FuzzPlainJPEG(f *testing.F) {
	f.Add(testkit.JPEG(9, 17, 0))
	f.Add(testkit.Read(f, fixtures+"formats/restarts.jpg"))
	f.Fuzz(func(t *testing.T, data []byte) {
		size, plain := plainJPEG(data)
		if header, err := jpeg.DecodeConfig(bytes.NewReader(data)); plain && err == nil && size != image.Pt(header.Width, header.Height) {
			t.Errorf("size %v, want %dx%d", size, header.Width, header.Height)
		}
	})
}

package exif

import (
	"bytes"
	"testing"
)

const (
	plain = "\xff\xd8\xff\xda\x00\x02"
	// turned has a JFIF segment, and then little-endian EXIF whose second entry is orientation 8.
	turned = "\xff\xd8\xff\xe0\x00\x04..\xff\xe1\x00\x2aExif\x00\x00II*\x00\x08\x00\x00\x00\x02\x00" +
		"\x00\x01\x03\x00\x01\x00\x00\x00\x05\x00\x00\x00" + "\x12\x01\x03\x00\x01\x00\x00\x00\x08\x00\x00\x00"
)

func TestOnlyAWholeSegmentIsRead(t *testing.T) {
	if got := orientation(findTIFF(KeepOrientation([]byte(turned), []byte(plain)))); got != 8 {
		t.Errorf("the orientation is %d", got)
	}
	for cut := range len(turned) {
		if got := KeepOrientation([]byte(turned[:cut]), []byte(plain)); string(got) != plain {
			t.Errorf("cut at %d: %q", cut, got)
		}
	}
}

func FuzzKeepOrientation(f *testing.F) {
	f.Add([]byte(turned))
	f.Fuzz(func(t *testing.T, original []byte) {
		if got := KeepOrientation(original, []byte(plain)); !bytes.HasSuffix(got, []byte(plain[startBytes:])) {
			t.Errorf("%q", got)
		}
	})
}

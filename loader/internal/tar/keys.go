package tar

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/store"
	"github.com/iobound/iobound/loader/internal/tarfile"
)

const (
	// probedSamples is how many samples chooseKey looks at. A README or the like may come first.
	probedSamples = 4
	// manyImages are more than one sample has, unless they share a label.
	manyImages = 32
)

// sampleKey is WebDataset's: the name up to the first dot of its base name.
func sampleKey(name string) string {
	base := strings.LastIndexByte(name, '/') + 1
	if dot := strings.IndexByte(name[base:], '.'); dot >= 0 {
		return name[:base+dot]
	}
	return name
}

// stem is the name without its last ending.
func stem(name string) string { return strings.TrimSuffix(name, path.Ext(name)) }

// chooseKey returns sampleKey, unless a plain archive starts as cat.0.jpg, cat.1.jpg and so on. That is no
// WebDataset shard, and as one sample it could not be read in parallel.
func chooseKey(ctx context.Context, s store.Store, a archive) func(string) string {
	numbered := false
	if a.compression == "" {
		// Reading the samples meets the same failure, and reports it.
		_ = store.Parse(ctx, s, a.path, func(file *io.SectionReader) error {
			numbered = startsNumbered(file)
			return nil
		})
	}
	if numbered {
		return stem
	}
	return sampleKey
}

// startsNumbered reports whether one of the first keys has many images, and no label for them all.
func startsNumbered(file *io.SectionReader) bool {
	var walker tarfile.Walker
	walker.Start(file, 0, file.Size())
	var key string
	samples, images := 0, 0
	for range maxGroupMembers {
		m, err := walker.Next()
		if err == nil && isClutter(m.Name) {
			continue
		}
		if err != nil || sampleKey(m.Name) != key {
			samples++
			if err != nil || images >= manyImages || samples > probedSamples {
				break
			}
			key, images = sampleKey(m.Name), 0
		}
		if isLabel(m.Name) && stem(m.Name) == key {
			return false
		}
		if codec.HasEnding(m.Name) {
			images++
		}
	}
	return images >= manyImages
}

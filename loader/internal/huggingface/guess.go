package huggingface

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/columnar"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// A column is judged by its first few values, which may lie among many empty rows.
	guessValues = 8
	guessRows   = 1000
	// probedFolders are enough to find a config with images among some with text.
	probedFolders = 8
)

// finding is what a leaf's first values are.
type finding int

const (
	foundNothing finding = iota
	foundOther
	foundAddresses
	foundImages
)

// guessColumns takes the columns that hold images. Without any, it takes one that names image files, and one that names masks.
func guessColumns(ctx context.Context, s store.Store, f *file) ([]imageColumn, error) {
	g := newGuesser(ctx, s, f)
	defer g.reader.close()
	if found := g.imageColumns(); len(found) > 0 {
		return found, nil
	}
	var found []imageColumn
	err := fmt.Errorf("no column holds images; if one does, give it to --column. The columns are %s", quoted(headings(f)))
	if at := slices.IndexFunc(f.Leaves, func(l columnar.Leaf) bool { return l.Kind == columnar.OtherBinary }); at >= 0 {
		err = unsupportedColumn(f.Leaves[at].Path[0])
	}
	for _, c := range candidates(f) {
		if c.bytes != nil {
			continue
		}
		switch g.look(c.path) {
		case foundImages:
			// A second column of paths is most often another name for the same file.
			if !slices.ContainsFunc(found, func(other imageColumn) bool { return other.isMask == c.isMask }) {
				found = append(found, c)
			}
		case foundAddresses:
			err = fmt.Errorf("the column %q holds web addresses, and no column holds images; download them first, as img2dataset does", c.name)
		default:
		}
	}
	if found == nil {
		return nil, err
	}
	return found, nil
}

// holdsImages reports whether the first shard of some folder has images. One that cannot be read is taken
// to have, if it is named as the library names shards or there is little else.
func (t *tree) holdsImages(ctx context.Context, r *format.Request) bool {
	paths := slices.CompactFunc(slices.Clone(t.shards), func(a, b string) bool { return filepath.Dir(a) == filepath.Dir(b) })
	return slices.ContainsFunc(paths[:min(len(paths), probedFolders)], func(path string) bool {
		f, err := openFile(ctx, r.Store, path, r.Budget.Limits)
		if err == nil {
			defer f.close()
		}
		if err != nil || len(f.Blocks) == 0 {
			return numbered.MatchString(filepath.Base(path)) || t.otherFiles == 0 && t.images <= manyImages
		}
		g := newGuesser(ctx, r.Store, f)
		defer g.reader.close()
		return len(g.imageColumns()) > 0
	})
}

type guesser struct {
	file   *file
	reader *blockReader
}

func newGuesser(ctx context.Context, s store.Store, f *file) guesser {
	return guesser{f, newBlockReader(ctx, s, store.ReadOptions{})}
}

func (g guesser) imageColumns() []imageColumn {
	features := parseFeatures(g.file.Features)
	return slices.DeleteFunc(candidates(g.file), func(c imageColumn) bool {
		if c.bytes == nil {
			return true
		}
		if c.path == nil {
			return g.look(c.bytes) != foundImages
		}
		// Sound, video and documents have the same two fields.
		if declared := features.at(c.bytes[:len(c.bytes)-1]).typeName(); declared != "" {
			return declared != "Image"
		}
		found := g.look(c.bytes)
		if found == foundNothing {
			found = g.look(c.path)
		}
		return found != foundImages
	})
}

// look takes bytes that cannot be read for images, so that the damage is reported and not a lack of images.
func (g guesser) look(path []string) (found finding) {
	leaf := g.file.find(path)
	if leaf == noLeaf {
		return foundNothing
	}
	isBinary := g.file.Leaves[leaf].Kind == columnar.Binary
	rows := min(g.file.Blocks[0].Rows, guessRows)
	// A span of one row keeps Arrow from reading ahead.
	err := g.reader.start(part{file: g.file}, 0, 1, false)
	var cell columnar.Cell
	for row, seen := 0, 0; row < rows && seen < guessValues && err == nil && found != foundImages; row++ {
		if err = g.reader.read(leaf, row, &cell); err != nil {
			break
		}
		for _, v := range cell.Values {
			if !v.IsNull && (len(v.Bytes) > 0 || v.TooLarge != nil) {
				seen++
				found = max(found, judge(v, isBinary))
			}
		}
	}
	if isBinary && err != nil {
		return foundImages
	}
	return found
}

func judge(v columnar.Value, isBinary bool) finding {
	switch {
	case isBinary && (v.TooLarge != nil || codec.Sniff(v.Bytes) != ""):
		return foundImages
	case isBinary:
		return foundOther
	case bytes.HasPrefix(v.Bytes, []byte("http://")) || bytes.HasPrefix(v.Bytes, []byte("https://")):
		return foundAddresses
	case codec.HasEnding(string(v.Bytes)):
		return foundImages
	}
	return foundOther
}

package dataloader

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"os"
	"path/filepath"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

const (
	// maxPixelBytes bounds the copy of a data set that exists only in memory.
	maxPixelBytes = 256 << 20
	// minStreams gives every worker shards of its own.
	minStreams = 4096
)

// manifest tells dataloader.py what to read, in order. Its two files are mapped by every worker,
// so a long one costs them no memory: "entries" has four little-endian int64 for each (start and
// length in "names", then offset and length in that file), and "names" has the paths, as bytes.
type manifest struct {
	Folder string `json:"folder"`
	// Kind is "files", "records", "tar" or "pixels".
	Kind    string `json:"kind"`
	Entries int    `json:"entries"`
	// Ranges is set if an entry holds any number of images, and not one.
	Ranges bool `json:"ranges"`
	// Limit, if set, is how many images of an entry are in the page cache.
	Limit int `json:"limit"`
	// Pixels are the width, height and channels of the kind "pixels".
	Pixels [3]int `json:"pixels"`

	entries, names *bufio.Writer
	namesBytes     int64
	lastPath       string
	// paths are kept only of streams.
	paths map[string]bool
}

// writeManifest lists about as many images as are wanted, in the order of the spans.
func writeManifest(ctx context.Context, folder string, data *loader.Dataset, spans iter.Seq2[int, int], wanted int) (*manifest, error) {
	m := &manifest{Folder: folder, Kind: "files"}
	err := writeFile(filepath.Join(folder, "entries"), func(entries *bufio.Writer) error {
		return writeFile(filepath.Join(folder, "names"), func(names *bufio.Writer) error {
			if m.entries, m.names = entries, names; data.Info().InMemory {
				return m.addPixels(data, spans, wanted)
			}
			return m.addExtents(ctx, data, spans, wanted)
		})
	})
	return m, err
}

// keepWarm ends each compressed shard where its cached part does, since the DataLoader would read on to the disk.
func (m *manifest) keepWarm(r *result.Result) {
	if s := r.Storage; m.paths != nil && s != nil && r.Settings.Cache == "warm" && s.WarmShare < 1 {
		m.Limit = max(1, int(math.Round(s.WarmShare*float64(r.Dataset.Images)/float64(len(m.paths)))))
	}
}

// writeFile reports a failed write at the end, since a bufio.Writer remembers it.
func writeFile(path string, fill func(*bufio.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return errors.Join(fill(w), w.Flush(), file.Close())
}

func (m *manifest) add(e loader.Extent) {
	if e.Path != m.lastPath {
		_, _ = m.names.WriteString(e.Path)
		m.namesBytes, m.lastPath = m.namesBytes+int64(len(e.Path)), e.Path
	}
	if m.paths != nil {
		m.paths[e.Path] = true
	}
	length := int64(len(e.Path))
	_ = binary.Write(m.entries, binary.LittleEndian, []int64{m.namesBytes - length, length, e.Offset, e.Length})
	m.Entries++
}

func (m *manifest) addExtents(ctx context.Context, data *loader.Dataset, spans iter.Seq2[int, int], wanted int) error {
	info, packed := data.Info(), "records"
	if info.Kind == "tar" {
		packed = "tar"
	}
	if info.Streams {
		wanted, m.paths = max(minStreams, wanted*data.Units()/info.Images), map[string]bool{}
	}
	for first, end := range spans {
		for _, e := range data.Extents(first, end) {
			if m.add(e); e.Length > 0 {
				m.Kind, m.Ranges = packed, e.Length > 1
			}
		}
		if wanted -= end - first; wanted <= 0 || ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

func (m *manifest) addPixels(data *loader.Dataset, spans iter.Seq2[int, int], wanted int) error {
	reader, err := data.NewReader()
	if err != nil {
		return err
	}
	path := filepath.Join(m.Folder, "pixels")
	return writeFile(path, func(pixels *bufio.Writer) error {
		var s loader.Sample
		var offset int64
		for first, end := range spans {
			for reader.Select(first, end); reader.Next(&s) == nil; offset += int64(len(s.Data)) {
				m.Kind, m.Pixels = "pixels", [3]int{s.Width, s.Height, s.Channels}
				m.add(loader.Extent{Path: path, Offset: offset, Length: int64(len(s.Data))})
				if _, err := pixels.Write(s.Data); err != nil || m.Entries >= min(wanted, data.Units()) || offset > maxPixelBytes {
					return err
				}
			}
		}
		return nil
	})
}

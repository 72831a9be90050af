package dataloader

import (
	"bufio"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"

	"github.com/iobound/iobound/loader"
)

// checkedUnits is how many are looked at to find a file that exists.
const checkedUnits = 16

// hasPlainFiles reports whether each sample is one file of its own, which another program here can open.
func hasPlainFiles(data *loader.Dataset) bool {
	if info := data.Info(); info.Packed || info.Streams || info.InMemory || info.ImagesPerSample > 1 {
		return false
	}
	for _, extent := range data.Extents(0, checkedUnits) {
		if extent.Length > 0 {
			return false
		}
		if _, err := os.Stat(extent.Path); err == nil {
			return true
		}
	}
	return false
}

// writeFileList lists the spans' files in two files that every worker maps, so that a long list costs them no memory.
// "names" has the paths as bytes, and "entries" has each one's start and end in "names", as little-endian int64.
func writeFileList(folder string, data *loader.Dataset, spans []span) error {
	return writeFile(filepath.Join(folder, "entries"), func(entries *bufio.Writer) error {
		return writeFile(filepath.Join(folder, "names"), func(names *bufio.Writer) error {
			var start int64
			for _, s := range spans {
				for _, extent := range data.Extents(s.first, s.end) {
					end := start + int64(len(extent.Path))
					_, _ = names.WriteString(extent.Path)
					_ = binary.Write(entries, binary.LittleEndian, []int64{start, end})
					start = end
				}
			}
			return nil
		})
	})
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

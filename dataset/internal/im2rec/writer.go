// Package im2rec writes images to a .rec, an .idx and a .lst, as MXNet's tool of that name does.
package im2rec

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

const bufferBytes = 1 << 20

// Paths returns the path of a .rec, and those of its .idx and .lst.
func Paths(rec string) []string {
	stem := strings.TrimSuffix(rec, filepath.Ext(rec))
	return []string{rec, stem + ".idx", stem + ".lst"}
}

// CheckAbsent returns an error if any of the three files exists.
func CheckAbsent(rec string) error {
	for _, path := range Paths(rec) {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists; give another name, or --force to replace it", path)
		}
	}
	return nil
}

// A Writer writes the files under hidden names, until Commit gives them their own.
type Writer struct {
	paths         []string
	pending       []*renameio.PendingFile
	rec, idx, lst *bufio.Writer
	size          int64
}

// Create starts on the three files, and makes their folder if it is missing.
func Create(rec string) (*Writer, error) {
	folder := filepath.Dir(rec)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	w := &Writer{paths: Paths(rec)}
	for _, path := range w.paths {
		file, err := renameio.NewPendingFile(path, renameio.WithTempDir(folder), renameio.WithPermissions(0o666))
		if err != nil {
			w.Discard()
			return nil, err
		}
		w.pending = append(w.pending, file)
	}
	w.rec = bufio.NewWriterSize(w.pending[0], bufferBytes)
	w.idx = bufio.NewWriterSize(w.pending[1], bufferBytes)
	w.lst = bufio.NewWriterSize(w.pending[2], bufferBytes)
	return w, nil
}

// Write adds a record to all three files.
func (w *Writer) Write(r Record) error {
	if len(r.Label) == 0 {
		r.Label = []float64{0}
	}
	if _, err := fmt.Fprintf(w.idx, "%d\t%d\n", r.ID, w.size); err != nil {
		return err
	}
	if _, err := w.lst.WriteString(r.listLine()); err != nil {
		return err
	}
	n, err := w.rec.Write(frames(append(r.header(), r.Payload...)))
	w.size += int64(n)
	return err
}

// Size is the number of bytes in the .rec so far.
func (w *Writer) Size() int64 { return w.size }

// Commit gives the files their names, in an order that never leaves an index beside a .rec that it does not describe.
func (w *Writer) Commit(replace bool) error {
	for _, buffer := range []*bufio.Writer{w.rec, w.idx, w.lst} {
		if err := buffer.Flush(); err != nil {
			return err
		}
	}
	for _, file := range w.pending {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	// Packing can take hours, in which another process may have taken the names.
	if !replace {
		if err := CheckAbsent(w.paths[0]); err != nil {
			return err
		}
	}
	for _, path := range w.paths[1:] {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, file := range w.pending {
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
	}
	return nil
}

// Discard removes what has not been committed.
func (w *Writer) Discard() {
	for _, file := range w.pending {
		_ = file.Cleanup() // at worst a hidden file stays
	}
}

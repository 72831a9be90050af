// Package imagefolder writes images as files below a new folder.
package imagefolder

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// CheckAbsent returns an error if the name is taken. A folder is never replaced, as it may hold anything.
func CheckAbsent(folder string) error {
	if _, err := os.Lstat(folder); err == nil {
		return fmt.Errorf("%s exists, and even --force does not replace a folder; remove it, or give another name", folder)
	}
	return nil
}

// A NameError is about an image that has no place in the folder.
type NameError struct{ Name, Reason string }

func (e *NameError) Error() string { return e.Name + " " + e.Reason }

// A Writer fills a hidden folder, until Commit gives that its name.
type Writer struct {
	folder, hidden string
	size           int64
}

// Create also makes the folder's parent if it is missing.
func Create(folder string) (*Writer, error) {
	folder = filepath.Clean(folder)
	w := &Writer{folder: folder, hidden: filepath.Join(filepath.Dir(folder), "."+filepath.Base(folder)+"-"+rand.Text())}
	return w, os.MkdirAll(w.hidden, 0o777)
}

// Write saves an image at a path below the folder. The same image may come twice.
func (w *Writer) Write(name string, image []byte) error {
	if !filepath.IsLocal(name) {
		return &NameError{name, "lies outside the data set's folder, so it has no place in the copy; pack the images' own folder"}
	}
	path := filepath.Join(w.hidden, name)
	switch before, err := os.ReadFile(path); {
	case err == nil && bytes.Equal(before, image):
		return nil
	case !errors.Is(err, fs.ErrNotExist):
		return &NameError{name, "is the name of two images; pack each folder on its own"}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	w.size += int64(len(image))
	return os.WriteFile(path, image, 0o666)
}

// Size is the number of bytes in the files so far.
func (w *Writer) Size() int64 { return w.size }

// Commit gives the folder its name.
func (w *Writer) Commit() error {
	// Packing can take hours, in which another process may have taken the name.
	if err := CheckAbsent(w.folder); err != nil {
		return err
	}
	return os.Rename(w.hidden, w.folder)
}

// Discard removes what has not been committed.
func (w *Writer) Discard() {
	_ = os.RemoveAll(w.hidden) // at worst a hidden folder stays
}

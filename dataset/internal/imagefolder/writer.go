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

// Outside is the error for a file whose path does not lead below the folder.
func Outside(name string) error {
	return &NameError{name, "lies outside the data set's folder, so it has no place in the copy; pack the folder that holds all the images"}
}

// A Writer fills a hidden folder, until Commit gives that its name.
type Writer struct {
	// given is the name as the user wrote it.
	given, folder, hidden string
	size                  int64
}

// Create also makes the folder's parent if it is missing.
func Create(folder string) (*Writer, error) {
	w := &Writer{given: folder, folder: filepath.Clean(folder)}
	w.hidden = filepath.Join(filepath.Dir(w.folder), "."+filepath.Base(w.folder)+"-"+rand.Text())
	return w, os.MkdirAll(w.hidden, 0o777)
}

// Write saves an image at a path below the folder. The same image may come twice.
func (w *Writer) Write(name string, image []byte) error {
	if !filepath.IsLocal(name) {
		return Outside(name)
	}
	path := filepath.Join(w.hidden, name)
	switch before, err := os.ReadFile(path); {
	case err == nil && bytes.Equal(before, image):
		return nil
	case err == nil:
		return &NameError{name, "is the name of two images; pack each folder on its own"}
	case !errors.Is(err, fs.ErrNotExist):
		return &NameError{name, fmt.Sprintf("cannot be a file's name there (%v); pack --to tar", errors.Unwrap(err))}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	w.size += int64(len(image))
	return os.WriteFile(path, image, 0o666)
}

// MoveInto moves all that has been written into a new subfolder.
func (w *Writer) MoveInto(subfolder string) error {
	aside := w.hidden + "-moved"
	if err := os.Rename(w.hidden, aside); err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	if err := os.Mkdir(w.hidden, 0o777); err != nil {
		return err
	}
	return os.Rename(aside, filepath.Join(w.hidden, subfolder))
}

// Paths is the folder's own name.
func (w *Writer) Paths() []string { return []string{w.given} }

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

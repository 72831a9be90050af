// Package webdataset writes samples to tar shards, in which neighbouring members with one key make a sample.
package webdataset

import (
	"archive/tar"
	"bufio"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	bufferBytes = 1 << 20
	blockBytes  = 512
	// endBytes is the size of the marker that ends an archive.
	endBytes = 2 * blockBytes
	// defaultBytes is the size of numbered shards without a limit.
	defaultBytes = 1e9
)

// Limit is the most that a shard holds. Zero is no limit. A sample that is larger gets a shard to itself.
type Limit struct {
	Bytes   int64
	Samples int
}

// Member is one file of a sample.
type Member struct {
	// Name is the key, a dot, and what the member holds, such as 7.mask.png.
	Name string
	Data []byte
}

// A Writer fills a hidden folder, until Commit moves the shards out of it.
type Writer struct {
	names  Names
	limit  Limit
	hidden string
	// madeFolder is set if the shards' folder was missing.
	madeFolder bool
	// current is nil between shards.
	current *shard
	count   int
	size    int64
}

// Create makes the shards' folder if it is missing.
func Create(names Names, limit Limit) (*Writer, error) {
	if names.numbered() && limit == (Limit{}) {
		limit.Bytes = defaultBytes
	}
	_, missing := os.Lstat(names.folder)
	w := &Writer{names: names, limit: limit, hidden: filepath.Join(names.folder, ".shards-"+rand.Text()), madeFolder: missing != nil}
	return w, os.MkdirAll(w.hidden, 0o777)
}

// Write adds a sample, which is never split between shards.
func (w *Writer) Write(members []Member) error {
	if w.current != nil && !w.hasRoom(members) {
		if err := w.endShard(); err != nil {
			return err
		}
	}
	if w.current == nil {
		next, err := createShard(w.hiddenPath(w.count))
		if err != nil {
			return err
		}
		w.current = next
		w.count++
	}
	return w.current.write(members)
}

// hiddenPath lacks the ending .tar, so that nothing takes what a kill leaves for data.
func (w *Writer) hiddenPath(shard int) string {
	return filepath.Join(w.hidden, w.names.name(shard)+".part")
}

func (w *Writer) hasRoom(members []Member) bool {
	if w.limit.Samples > 0 && w.current.samples >= w.limit.Samples {
		return false
	}
	return w.limit.Bytes == 0 || w.current.size+storedBytes(members)+endBytes <= w.limit.Bytes
}

func (w *Writer) endShard() error {
	ended := w.current
	w.current = nil
	err := ended.close()
	w.size += ended.size
	return err
}

// Size is the number of bytes in the shards that are complete.
func (w *Writer) Size() int64 { return w.size }

// Paths are the shards' own names.
func (w *Writer) Paths() []string {
	paths := make([]string, w.count)
	for i := range paths {
		paths[i] = w.names.path(i)
	}
	return paths
}

// Commit gives the shards their names. An earlier output's first shard goes first and the new one's comes
// last, so that old and new never mix, and a set that has its first shard is whole.
func (w *Writer) Commit(replace bool) error {
	if w.current != nil {
		if err := w.endShard(); err != nil {
			return err
		}
	}
	// Packing can take hours, in which another process may have taken the names.
	if err := w.names.Check(replace); err != nil {
		return err
	}
	if w.names.numbered() && replace {
		for _, path := range w.names.Existing() {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	paths := w.Paths()
	for i, path := range slices.Backward(paths) {
		if err := os.Rename(w.hiddenPath(i), path); err != nil {
			for _, moved := range paths[i+1:] {
				err = errors.Join(err, os.Remove(moved))
			}
			return err
		}
	}
	return nil
}

// Discard removes what has not been committed.
func (w *Writer) Discard() {
	if w.current != nil {
		_ = w.current.file.Close() // it is removed next
	}
	_ = os.RemoveAll(w.hidden) // at worst a hidden folder stays
	if w.madeFolder {
		_ = os.Remove(w.names.folder) // this fails if it holds anything
	}
}

// shard is an archive that is being written.
type shard struct {
	file    *os.File
	buffer  *bufio.Writer
	archive *tar.Writer
	samples int
	size    int64
}

func createShard(path string) (*shard, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	s := &shard{file: file, buffer: bufio.NewWriterSize(file, bufferBytes)}
	s.archive = tar.NewWriter(s)
	return s, nil
}

// Write counts the archive's bytes.
func (s *shard) Write(data []byte) (int, error) {
	s.size += int64(len(data))
	return s.buffer.Write(data)
}

func (s *shard) write(members []Member) error {
	s.samples++
	for _, m := range members {
		if err := s.archive.WriteHeader(m.header()); err != nil {
			return err
		}
		if _, err := s.archive.Write(m.Data); err != nil {
			return err
		}
	}
	return s.archive.Flush()
}

func (s *shard) close() error {
	err := s.archive.Close()
	if err == nil {
		err = s.buffer.Flush()
	}
	if err == nil {
		err = s.file.Sync()
	}
	return errors.Join(err, s.file.Close())
}

// header has no date or owner, so that packing twice gives the same bytes.
func (m Member) header() *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: m.Name, Size: int64(len(m.Data)), Mode: 0o644, ModTime: time.Unix(0, 0)}
}

// storedBytes is what the members take in an archive. A long name takes further blocks.
func storedBytes(members []Member) int64 {
	var total byteCounter
	for _, m := range members {
		_ = tar.NewWriter(&total).WriteHeader(m.header()) // writing the member reports a bad header
		total += byteCounter((len(m.Data) + blockBytes - 1) / blockBytes * blockBytes)
	}
	return int64(total)
}

type byteCounter int64

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

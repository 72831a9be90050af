package dataloader

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// maxSocketFolder leaves room for the sockets that Python makes below it, whose paths hold 107 bytes.
const maxSocketFolder = 60

// source is where the workers get their images: a list of plain files, or a server for every other format.
type source struct {
	manifest manifest
	// socketFolder is folder, unless that one's path is too long.
	folder, socketFolder string
	server               *server
}

// manifest tells the workers of a source. Either FileList or Socket is set.
type manifest struct {
	// FileList is the folder that writeFileList wrote to.
	FileList string `json:"file_list"`
	Socket   string `json:"socket"`
	InMemory bool   `json:"in_memory"`
}

// openSource offers about as many images as are wanted, in the order of the spans.
func openSource(ctx context.Context, r *result.Result, data *loader.Dataset, order iter.Seq2[int, int], wanted int) (*source, error) {
	spans, err := listSpans(ctx, data, order, wanted)
	if err != nil {
		return nil, err
	}
	s := &source{manifest: manifest{InMemory: data.Info().InMemory}}
	if err := s.open(r, data, spans); err != nil {
		_ = s.close() // the first failure says more
		return nil, fmt.Errorf("its list of images could not be written: %w; set TMPDIR to a folder with room", err)
	}
	return s, nil
}

func (s *source) open(r *result.Result, data *loader.Dataset, spans []span) (err error) {
	if err := s.makeFolders(); err != nil {
		return err
	}
	if hasPlainFiles(data) {
		s.manifest.FileList = s.folder
		return writeFileList(s.folder, data, spans)
	}
	s.manifest.Socket = filepath.Join(s.socketFolder, "samples")
	s.server, err = startServer(s.manifest.Socket, &playlist{
		data: data, spans: spans, limit: warmImages(r, data.Info(), spans), options: loader.ReadOptions{Cold: r.Settings.Cache == "cold"},
	})
	return err
}

func (s *source) makeFolders() (err error) {
	s.folder, err = os.MkdirTemp("", "iobound-")
	if err != nil {
		return err
	}
	s.socketFolder = s.folder
	if len(s.folder) > maxSocketFolder {
		s.socketFolder, err = os.MkdirTemp("/tmp", "iobound-")
	}
	return err
}

// cpuSeconds is a clock for what serving costs. It is the whole process's, which has no other work during a
// trial, so that decompression and garbage collection on other threads count too.
func (s *source) cpuSeconds() float64 {
	var usage syscall.Rusage
	if s.server == nil || syscall.Getrusage(syscall.RUSAGE_SELF, &usage) != nil {
		return 0
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// close may be called again.
func (s *source) close() error {
	if s.server != nil {
		s.server.close()
	}
	return errors.Join(os.RemoveAll(s.folder), os.RemoveAll(s.socketFolder))
}

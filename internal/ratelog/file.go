package ratelog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/iobound/iobound/internal/lines"
	"github.com/iobound/iobound/internal/textfile"
)

const (
	// tailBytes is how much of a very long log is read.
	tailBytes = 32 << 20
	gzipMagic = "\x1f\x8b"
)

// ReadFile parses a log. It may be a pipe, which is read until it ends or for as long as the limit.
func (p *Parser) ReadFile(ctx context.Context, path string, limit time.Duration) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	// Opening or reading a pipe can block for ever, so that is done on the side.
	found, ended := make(chan string, 256), make(chan error, 1)
	go func() {
		defer close(found)
		ended <- eachLine(limited, path, func(line string) {
			select {
			case found <- line:
			case <-limited.Done():
			}
		})
	}()
	for {
		select {
		case line, more := <-found:
			if !more && limited.Err() == nil {
				return <-ended
			} else if more {
				p.addLine(line)
			}
		case <-limited.Done():
			return ctx.Err()
		}
	}
}

func eachLine(ctx context.Context, path string, use func(string)) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w; give the file that the program's output was saved in", errors.Unwrap(err))
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	log, err := contents(file)
	if err != nil {
		return err
	}
	if err := lines.Each(log, use); err != nil {
		return fmt.Errorf("%w; check that the file is whole", err)
	}
	return nil
}

// contents is the whole of a compressed log, and the end of a very long one.
func contents(file *os.File) (io.Reader, error) {
	stat, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if stat.IsDir() {
		return nil, errors.New("it is a folder; give the log file in it")
	}
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(len(gzipMagic))
	switch {
	case string(start) == gzipMagic:
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("%w; check it with gzip -t", err)
		}
		return unpacked, nil
	case stat.Size() > tailBytes:
		return tail(file, stat.Size()), nil
	}
	return buffered, nil
}

// tail is the text of the whole lines in the last tailBytes of a file.
func tail(file io.ReaderAt, size int64) io.Reader {
	// The file's first code unit goes in front, since it may be the byte order mark of UTF-16.
	const unitBytes = 2
	from := (size - tailBytes) / unitBytes * unitBytes
	spliced := io.MultiReader(io.NewSectionReader(file, 0, unitBytes), io.NewSectionReader(file, from, size-from))
	text := bufio.NewReader(textfile.NewReader(spliced))
	// An error comes again at the next read.
	_, _ = text.Discard(unitBytes)
	_, _ = text.ReadSlice('\n') // half a line could hold half a number
	return text
}

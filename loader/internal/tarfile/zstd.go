package tarfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/iobound/iobound/internal/human"
)

// maxWindowBytes is where zstd's own tool, too, refuses a file by default. Each reader holds a window in memory.
const maxWindowBytes = 128 << 20

// unsupportedError is about an archive that may well be whole.
type unsupportedError string

func (e unsupportedError) Error() string { return "unsupported: " + string(e) }

// zstdReader inflates zstd, and tells a frame that it will not read from a damaged one.
type zstdReader struct {
	decoder *zstd.Decoder
	input   tailReader
}

func (z *zstdReader) reset(from io.Reader) (err error) {
	if z.decoder == nil {
		z.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes))
		if err != nil {
			return err
		}
	}
	z.input = tailReader{from: from}
	return z.decoder.Reset(&z.input)
}

func (z *zstdReader) close() {
	if z.decoder != nil {
		z.decoder.Close()
	}
}

func (z *zstdReader) Read(p []byte) (int, error) {
	n, err := z.decoder.Read(p)
	switch {
	case errors.Is(err, zstd.ErrUnknownDictionary):
		err = unsupportedError("zstd needs a dictionary for it; compress it again without one")
	// The decoder gives the first of these for a damaged block too.
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		if window := z.latestWindow(); window > maxWindowBytes {
			err = unsupportedError(fmt.Sprintf("zstd needs a window of %s for it, and iobound allows %s per reader; "+
				"unpack it with zstd -d --long=31, or compress it again with --long=27 or less", human.Bytes(window), human.Bytes(maxWindowBytes)))
		}
	}
	return n, err
}

// latestWindow is that of the frame whose header has just been read, or 0.
func (z *zstdReader) latestWindow() int64 {
	tail := z.input.tail[:]
	at := bytes.LastIndex(tail, []byte(zstdMagic))
	var header zstd.Header
	if at < 0 || header.Decode(tail[at:]) != nil {
		return 0
	}
	if header.SingleSegment {
		return int64(min(header.FrameContentSize, maxOffset))
	}
	return int64(header.WindowSize)
}

// tailReader remembers the last bytes that were read.
type tailReader struct {
	from io.Reader
	tail [len(zstdMagic) + zstd.HeaderMaxSize]byte
}

func (r *tailReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	fresh := min(n, len(r.tail))
	kept := copy(r.tail[:], r.tail[fresh:])
	copy(r.tail[kept:], p[n-fresh:n])
	return n, err
}

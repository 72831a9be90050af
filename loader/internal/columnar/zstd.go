package columnar

import (
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow is what zstd's highest level uses.
const maxZstdWindow = 128 << 20

// NewZstd returns a decoder that starts no goroutine, and so needs no closing.
func NewZstd(r io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
}

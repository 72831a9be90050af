package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"time"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
	"golang.org/x/image/webp"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
)

var goDecoders = map[string]struct {
	header func(io.Reader) (image.Config, error)
	decode func(io.Reader) (image.Image, error)
}{
	"JPEG": {jpeg.DecodeConfig, jpeg.Decode},
	"PNG":  {png.DecodeConfig, png.Decode},
	"WebP": {webp.DecodeConfig, decodeWebP},
	"BMP":  {bmp.DecodeConfig, bmp.Decode},
	"TIFF": {tiff.DecodeConfig, tiff.Decode},
	"GIF":  {gif.DecodeConfig, gif.Decode},
}

func isJPEG(data []byte) bool { return codec.Sniff(data) == "JPEG" }

func (d *Decoder) checkSize(width, height int) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("the image has no pixels (%dx%d)", width, height)
	}
	return limit.Pixels(width, height, d.options.MaxPixels)
}

// open gives a job's source as a whole image, without libjpeg.
func (d *Decoder) open(job *Job) (image.Image, error) {
	if job.Source.Width != 0 {
		img, err := d.rawImage(job.Source)
		if err != nil {
			return nil, err
		}
		return img, d.reserveWhole(job, img.Bounds().Size(), 0)
	}
	start := time.Now()
	img, err := d.decodeWithGo(job)
	job.GoTime = time.Since(start) - job.MemoryWait
	return img, err
}

func (d *Decoder) decodeWithGo(job *Job) (img image.Image, err error) {
	data := job.Source.Data
	format := codec.Sniff(data)
	switch {
	case len(data) == 0:
		return nil, errors.New("empty: it holds no bytes")
	case bytes.HasPrefix(data, []byte(codec.LFSPointer)):
		return nil, errors.New("missing: this is a Git LFS pointer, not the image; run `git lfs pull`")
	case format == "":
		if name := codec.Unsupported(data); name != "" {
			return nil, codec.UnsupportedError(name)
		}
		return nil, fmt.Errorf("not a %s image: it starts with %+q", codec.Names, data[:min(len(data), 12)])
	}
	defer func() {
		if cause := recover(); cause != nil {
			img, err = nil, fmt.Errorf("corrupt %s: %v", format, cause)
		}
	}()
	header, err := goDecoders[format].header(bytes.NewReader(data))
	if err != nil {
		return nil, explain(format, data, err)
	}
	if err := d.reserveWhole(job, image.Pt(header.Width, header.Height), goDecoderBytes(format, header, data)); err != nil {
		return nil, err
	}
	if img, err = goDecoders[format].decode(bytes.NewReader(data)); err != nil {
		return nil, explain(format, data, err)
	}
	return img, d.checkSize(img.Bounds().Dx(), img.Bounds().Dy())
}

// lacksEnd is for the decoders that take a cut for another fault.
func lacksEnd(format string, data []byte) bool {
	switch format {
	case "PNG":
		return !bytes.Contains(data, []byte("\x00\x00\x00\x00IEND"))
	case "GIF":
		return !bytes.HasSuffix(data, []byte("\x00;"))
	case "WebP":
		return int64(binary.LittleEndian.Uint32(data[4:]))+8 > int64(len(data))
	}
	return false
}

func explain(format string, data []byte, err error) error {
	// Go's decoders report many a feature that they lack as damage.
	if name := codec.Unsupported(data); name != "" {
		return codec.UnsupportedError(name)
	}
	var (
		jpegFeature jpeg.UnsupportedError
		pngFeature  png.UnsupportedError
		tiffFeature tiff.UnsupportedError
	)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), errors.Is(err, jpeg.FormatError("short Huffman data")), lacksEnd(format, data):
		return fmt.Errorf("truncated %s: the data ends before the image does", format)
	case errors.As(err, &jpegFeature), errors.As(err, &pngFeature), errors.As(err, &tiffFeature), errors.Is(err, bmp.ErrUnsupported), errors.Is(err, errAnimated):
		return fmt.Errorf("unsupported kind of %s: %w", format, err)
	}
	return fmt.Errorf("corrupt %s: %w", format, err)
}

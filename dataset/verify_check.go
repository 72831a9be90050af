package dataset

import (
	"context"
	"fmt"
	"regexp"

	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/loader"
)

const (
	// hugePixels is past the cameras of most phones. Each worker of a loader may hold several such images.
	hugePixels = 25_000_000
	// pillowWarnPixels is where Pillow starts to suspect a decompression bomb.
	pillowWarnPixels = 89_478_485
)

var startsWithCause = regexp.MustCompile(`^(truncated|corrupt|missing|empty|too large|unreadable|unsupported)\b`)

// finding is the outcome of checking one sample.
type finding struct {
	header header
	// bytes is the size of all the sample's images.
	bytes int
	// name is set only beside a failure or an oddity.
	name     string
	failure  string
	oddities []string
}

// checker is one worker of Verify.
type checker struct {
	maxPixels int
	decoder   *decode.Decoder
	jpeg      *libjpeg.Decoder // nil in a build without it
	// memory is for jpeg. The decoder has an account of its own.
	memory *memory.Account
	tensor decode.Tensor
}

func newChecker(maxPixels int) (*checker, error) {
	decoder, err := newPixelDecoder(maxPixels)
	if err != nil {
		return nil, err
	}
	c := &checker{maxPixels: maxPixels, decoder: decoder}
	if libjpeg.Version() == "" {
		return c, nil
	}
	c.jpeg, err = libjpeg.NewDecoder()
	if err != nil {
		c.decoder.Close()
		return nil, err
	}
	c.memory = memory.Open()
	return c, nil
}

// newPixelDecoder keeps one pixel of each image. Go's decoders read an image whole, however little of it is kept.
func newPixelDecoder(maxPixels int) (*decode.Decoder, error) {
	recipe, err := decode.NewRecipe("crop")
	if err != nil {
		return nil, err
	}
	recipe.Width, recipe.Height = 1, 1
	return decode.New(decode.Options{Engine: decode.FastestEngine(), Recipe: recipe, Pixels: "uint8", MaxPixels: maxPixels})
}

func (c *checker) Close() {
	c.decoder.Close()
	if c.jpeg != nil {
		c.jpeg.Close()
		c.memory.Close()
	}
}

func (c *checker) Process(item scan.Item) finding {
	var f finding
	var warning string
	err := item.Err
	if err == nil {
		f.header = readHeader(item.Sample)
		warning, err = c.decode(item.Sample, &f.header)
		f.bytes = item.Bytes()
	}
	if err == nil {
		err = c.decodeOthers(item.Sample)
	}
	switch {
	case err == nil:
		f.oddities = oddities(item.Sample, f.header, warning)
	case startsWithCause.MatchString(err.Error()):
		f.failure = err.Error()
	default:
		f.failure = "corrupt: " + err.Error()
	}
	if f.failure != "" || f.oddities != nil {
		f.name = item.Name()
	}
	return f
}

// decode returns libjpeg's warning about an image that it could decode, if it has one.
func (c *checker) decode(s *loader.Sample, h *header) (warning string, err error) {
	withLibjpeg := c.jpeg != nil && h.codec == "JPEG"
	if withLibjpeg {
		// Go cannot read every header that libjpeg can.
		h.width, h.height, err = c.jpeg.Open(s.Data)
		if err != nil {
			return "", err
		}
	}
	if err := limit.Pixels(h.width, h.height, c.maxPixels); err != nil {
		return "", err
	}
	if !withLibjpeg {
		return "", c.decoder.Decode(Source(s), 0, &c.tensor)
	}
	if c.decoder.IsFlawless(s.Data) {
		return "", nil
	}
	defer c.memory.Release()
	if _, err := c.memory.Reserve(context.Background(), c.jpeg.BufferBytes()); err != nil {
		return "", err
	}
	return c.jpeg.Check()
}

func (c *checker) decodeOthers(s *loader.Sample) error {
	for _, other := range s.Others {
		alone := &loader.Sample{Data: other.Data}
		if _, err := c.decode(alone, new(readHeader(alone))); err != nil {
			return fmt.Errorf("%w (in %s, which belongs to it)", err, other.Name)
		}
	}
	return nil
}

func oddities(s *loader.Sample, h header, warning string) (reasons []string) {
	if h.cmyk {
		reasons = append(reasons, "CMYK: a loader that does not convert to RGB gets four channels")
	}
	if named := codec.Named(s.StoredName()); named != "" && named != h.codec {
		reasons = append(reasons, fmt.Sprintf("wrong extension: it is %s, so a loader that goes by the name fails", h.codec))
	}
	if pixels := h.width * h.height; pixels > hugePixels {
		reason := fmt.Sprintf("huge: %dx%d pixels take %s once decoded", h.width, h.height, human.Bytes(3*int64(pixels)))
		if pixels > pillowWarnPixels {
			reason += ", and Pillow suspects a decompression bomb"
		}
		reasons = append(reasons, reason)
	}
	if warning != "" {
		reasons = append(reasons, "malformed: it decodes, but libjpeg warns: "+warning)
	}
	return reasons
}

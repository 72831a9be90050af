package lmdb

import (
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/protofields"
)

// datum is the message Datum of caffe.proto.
type datum struct {
	channels, height, width int
	data                    []byte
	label                   int32
	hasLabel, hasFloats     bool
	encoded                 bool
}

func parseDatum(value []byte) (d datum, ok bool) {
	ok = protofields.Each(value, func(f protofields.Field) bool {
		switch {
		case f.Is(1, protowire.VarintType):
			d.channels = int(int32(f.Value))
		case f.Is(2, protowire.VarintType):
			d.height = int(int32(f.Value))
		case f.Is(3, protowire.VarintType):
			d.width = int(int32(f.Value))
		case f.Is(4, protowire.BytesType):
			d.data = f.Bytes
		case f.Is(5, protowire.VarintType):
			d.label = int32(f.Value)
			d.hasLabel = true
		case f.Number == 6:
			d.hasFloats = true
		case f.Is(7, protowire.VarintType):
			d.encoded = f.Value != 0
		default:
			// Forks of Caffe add later fields.
			return f.Number > 7
		}
		return true
	})
	return d, ok && (len(d.data) > 0 || d.hasFloats)
}

func (d datum) fill(s *format.Sample) error {
	if d.hasLabel {
		s.Label = append(s.Label, float64(d.label))
	}
	fits := d.height > 0 && d.width > 0 && len(d.data)%(d.height*d.width) == 0 && len(d.data)/(d.height*d.width) == d.channels
	switch {
	case len(d.data) == 0:
		return errors.New("unsupported: the Datum holds floating-point numbers, and no 8-bit image")
	// Some writers forget the flag.
	case d.encoded || !fits && codec.Sniff(d.data) != "":
		s.Data = d.data
		return nil
	case !fits:
		return fmt.Errorf("corrupt: the Datum's %d bytes are not %dx%d pixels of %d channels", len(d.data), d.width, d.height, d.channels)
	case d.channels == 1:
		s.Data = d.data
	case d.channels == 3:
		valueBytes := len(s.Buffer)
		s.Buffer = slices.Grow(s.Buffer, len(d.data))[:valueBytes+len(d.data)]
		s.Data = s.Buffer[valueBytes:]
		interleave(s.Data, d.data)
	default:
		return fmt.Errorf("unsupported: the Datum has %d channels, and only 1 or 3 can be used", d.channels)
	}
	s.Width, s.Height, s.Channels = d.width, d.height, d.channels
	return nil
}

// interleave turns Caffe's planes of blue, green and red into RGB pixels.
func interleave(pixels, planes []byte) {
	count := len(planes) / 3
	blue, green, red := planes[:count], planes[count:][:count], planes[2*count:][:count]
	for i := range blue {
		pixel := pixels[3*i:][:3]
		pixel[0], pixel[1], pixel[2] = red[i], green[i], blue[i]
	}
}

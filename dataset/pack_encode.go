package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"image"
	"image/png"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/loader"
)

// defaultQuality is im2rec's.
const defaultQuality = 95

// record is an image that is ready to be written, unless it has a failure.
type record struct {
	im2rec.Record
	failure *result.Failure
}

// encoder is one worker of Pack.
type encoder struct {
	options PackOptions
	decoder *decode.Decoder
	// jpegs and others prove that an image which keeps its bytes can be decoded, and make one pixel of it.
	jpegs, others *decode.Decoder
}

func newEncoder(options PackOptions) (*encoder, error) {
	e := &encoder{options: options}
	whole, err := decode.NewRecipe("none")
	if err != nil {
		return nil, err
	}
	// libjpeg stops at the foot of a crop, so it is asked to shrink the whole image.
	shrunk := whole
	shrunk.Name = "detect"
	shrunk.ShortSide, shrunk.LongSide = 1, 1
	if options.Resize > 0 {
		whole.Name, whole.ShortSide = "detect", options.Resize
	}
	e.decoder, err = decode.New(decode.Options{Recipe: whole, Pixels: "uint8", MaxPixels: options.MaxPixels})
	if err == nil {
		e.jpegs, err = decode.New(decode.Options{Recipe: shrunk, Pixels: "uint8", MaxPixels: options.MaxPixels})
	}
	if err == nil {
		e.others, err = newPixelDecoder(options.MaxPixels)
	}
	if err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *encoder) Close() {
	for _, decoder := range []*decode.Decoder{e.decoder, e.jpegs, e.others} {
		if decoder != nil {
			decoder.Close()
		}
	}
}

func (e *encoder) Process(item scan.Item) record {
	var payload []byte
	err := item.Err
	if err == nil {
		payload, err = e.encode(item.Sample)
	}
	if len(payload) > im2rec.MaxPayload {
		err = errors.New("too large: a record holds under 512 MB")
	}
	if err != nil {
		return record{failure: &result.Failure{Name: item.Name(), Reason: err.Error()}}
	}
	return record{Record: im2rec.Record{ID: item.Index, Name: item.StoredName(), Label: slices.Clone(item.Label), Payload: payload}}
}

// encode decodes even an image that is kept as it is, so that no bad one gets in.
func (e *encoder) encode(s *loader.Sample) (payload []byte, err error) {
	recodes := e.options.Resize > 0 || e.options.Quality > 0
	if !recodes && s.Width == 0 {
		return bytes.Clone(s.Data), e.check(s)
	}
	err = withPixels(e.decoder, s, 0, func(img *image.RGBA) (err error) {
		if recodes {
			payload, err = libjpeg.EncodeImage(img, cmp.Or(e.options.Quality, defaultQuality), true)
		} else {
			payload, err = encodeRaw(s, img)
		}
		return err
	})
	return payload, err
}

func (e *encoder) check(s *loader.Sample) error {
	decoder := e.others
	if codec.Sniff(s.Data) == "JPEG" && libjpeg.Version() != "" {
		decoder = e.jpegs
	}
	return decoder.Decode(Source(s), 0, &decode.Tensor{})
}

// encodeRaw is for raw pixels. They have no place in RecordIO, and PNG loses none of them.
func encodeRaw(s *loader.Sample, img image.Image) ([]byte, error) {
	if s.Channels == 1 {
		img = &image.Gray{Pix: s.Data, Stride: s.Width, Rect: img.Bounds()}
	}
	var data bytes.Buffer
	err := png.Encode(&data, img)
	return data.Bytes(), err
}

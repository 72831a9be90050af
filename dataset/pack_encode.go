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
	tensor  decode.Tensor
}

func newEncoder(options PackOptions) (*encoder, error) {
	recipe, err := decode.NewRecipe("none")
	if err != nil {
		return nil, err
	}
	if options.Resize > 0 {
		recipe.Name, recipe.ShortSide = "detect", options.Resize
	}
	decoder, err := decode.New(decode.Options{Recipe: recipe, Pixels: "uint8", MaxPixels: options.MaxPixels})
	if err != nil {
		return nil, err
	}
	return &encoder{options: options, decoder: decoder}, nil
}

func (e *encoder) Close() { e.decoder.Close() }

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
func (e *encoder) encode(s *loader.Sample) ([]byte, error) {
	if err := e.decoder.Decode(Source(s), 0, &e.tensor); err != nil {
		return nil, err
	}
	switch {
	case e.options.Resize > 0 || e.options.Quality > 0:
		return libjpeg.EncodeImage(toRGBA(&e.tensor), cmp.Or(e.options.Quality, defaultQuality), true)
	case s.Width == 0:
		return bytes.Clone(s.Data), nil
	}
	// Raw pixels have no place in RecordIO, and PNG loses none of them.
	var img image.Image = toRGBA(&e.tensor)
	if s.Channels == 1 {
		img = &image.Gray{Pix: s.Data, Stride: s.Width, Rect: img.Bounds()}
	}
	var data bytes.Buffer
	err := png.Encode(&data, img)
	return data.Bytes(), err
}

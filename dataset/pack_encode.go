package dataset

import (
	"bytes"
	"cmp"
	"errors"
	"image"
	"image/png"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset/internal/exif"
	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/loader"
)

// defaultQuality is im2rec's.
const defaultQuality = 95

// record is a sample whose images are ready to be written, unless it has a failure.
type record struct {
	*loader.Sample
	// id is its place in the source, or a running count.
	id      int
	failure *result.Failure
}

// encoder is one worker of Pack.
type encoder struct {
	options PackOptions
	decoder *decode.Decoder
	// jpegs and others prove that an image which keeps its bytes can be decoded, and make one pixel of it.
	jpegs, others *decode.Decoder
	// memory is for masks, which no decoder resizes.
	memory *memory.Account
}

func newEncoder(options PackOptions) (*encoder, error) {
	e := &encoder{options: options, memory: memory.Open()}
	// libjpeg stops at the foot of a crop, so it is asked to shrink the whole image.
	shrunk, err := decode.NewRecipe("none")
	shrunk.Name = "detect"
	shrunk.ShortSide, shrunk.LongSide = 1, 1
	if err == nil {
		e.decoder, err = newResizer(options.Resize, options.MaxPixels)
	}
	if err == nil {
		e.jpegs, err = decode.New(decode.Options{Engine: decode.FastestEngine(), Recipe: shrunk, Pixels: "uint8", MaxPixels: options.MaxPixels})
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

// newResizer decodes whole images, and scales their shorter side unless that is zero.
func newResizer(side, maxPixels int) (*decode.Decoder, error) {
	recipe, err := decode.NewRecipe("none")
	if err != nil {
		return nil, err
	}
	if side > 0 {
		recipe.Name = "detect"
		recipe.ShortSide = side
	}
	return decode.New(decode.Options{Engine: decode.FastestEngine(), Recipe: recipe, Pixels: "uint8", MaxPixels: maxPixels})
}

func (e *encoder) Close() {
	for _, decoder := range []*decode.Decoder{e.decoder, e.jpegs, e.others} {
		if decoder != nil {
			decoder.Close()
		}
	}
	e.memory.Close()
}

func (e *encoder) Process(item scan.Item) record {
	bare := *item.Sample
	bare.Data = nil
	bare.Others = nil
	packed := bare.Clone()
	err := item.Err
	if err == nil {
		packed.Data, err = e.encode(item.Sample)
	}
	if err == nil {
		packed.Others, err = e.encodeOthers(item.Sample)
	}
	if e.options.To == toRecordIO && len(packed.Data) > im2rec.MaxPayload {
		err = errors.New("too large: a record holds under 512 MB")
	}
	if err != nil {
		return record{failure: &result.Failure{Name: item.Name(), Reason: err.Error()}}
	}
	return record{Sample: &packed, id: item.Index}
}

func (e *encoder) encode(s *loader.Sample) (payload []byte, err error) {
	switch {
	case e.options.recodes():
		return e.recode(e.decoder, s, len(s.Others) > 0 || e.options.DropBoxes)
	case s.Width == 0:
		return e.keep(s)
	}
	err = withPixels(e.decoder, s, 0, func(img *image.RGBA) (err error) {
		payload, err = encodeRaw(s, img)
		return err
	})
	return payload, err
}

// keep decodes even an image that keeps its bytes, so that no bad one gets in.
func (e *encoder) keep(s *loader.Sample) ([]byte, error) { return bytes.Clone(s.Data), e.check(s) }

// recode makes a JPEG. One that is annotated keeps its orientation: its masks and boxes may be for the image as a loader turns it.
func (e *encoder) recode(decoder *decode.Decoder, s *loader.Sample, annotated bool) (payload []byte, err error) {
	err = withPixels(decoder, s, 0, func(img *image.RGBA) (err error) {
		payload, err = libjpeg.EncodeImage(img, cmp.Or(e.options.Quality, defaultQuality), true)
		return err
	})
	if err == nil && annotated {
		payload = exif.KeepOrientation(s.Data, payload)
	}
	return payload, err
}

func (e *encoder) check(s *loader.Sample) error {
	decoder := e.others
	if codec.Sniff(s.Data) == "JPEG" && libjpeg.Version() != "" {
		decoder = e.jpegs
	}
	return decoder.Decode(Source(s), 0, &decode.Tensor{})
}

// encodeRaw is for raw pixels. They have no place in any output, and PNG loses none of them.
func encodeRaw(s *loader.Sample, img image.Image) ([]byte, error) {
	if s.Channels == 1 {
		img = &image.Gray{Pix: s.Data, Stride: s.Width, Rect: img.Bounds()}
	}
	var data bytes.Buffer
	err := png.Encode(&data, img)
	return data.Bytes(), err
}

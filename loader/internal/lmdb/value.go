package lmdb

import (
	"errors"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/pickles"
)

// dialect is how a database stores a sample. It is shown in Info.Layout.
type dialect string

const (
	imageFiles   dialect = "image files"
	sceneText    dialect = "scene text"
	caffeDatums  dialect = "Caffe's Datum records"
	pickled      dialect = "pickles"
	messagePacks dialect = "MessagePack records"
)

var errNoImage = errors.New("unsupported: the value is no image file, and no Datum, pickle or MessagePack record with an image")

// unwrap finds a sample's images and label in a value, which lies in the sample's buffer.
func unwrap(value []byte, s *format.Sample, limits limit.Limits) (dialect, error) {
	if codec.Sniff(value) != "" {
		s.Data = value
		return imageFiles, nil
	}
	if pickles.IsStart(value) {
		return pickled, unpickle(value, s, limits)
	}
	if d, ok := parseDatum(value); ok {
		return caffeDatums, d.fill(s)
	}
	if r, ok := parseMessagePack(value); ok {
		return messagePacks, r.fill(s)
	}
	if codec.Unsupported(value) != "" {
		s.Data = value // decoding names its codec
		return imageFiles, nil
	}
	return "", errNoImage
}

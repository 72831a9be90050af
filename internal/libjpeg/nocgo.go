//go:build !cgo

package libjpeg

import "errors"

var errNotBuilt = errors.New("this build has no libjpeg-turbo")

// Version is empty: this build has no libjpeg-turbo.
func Version() string { return "" }

// Decoder cannot be made in this build.
type Decoder struct{}

// NewDecoder fails in this build.
func NewDecoder() (*Decoder, error) { return nil, errNotBuilt }

// Open fails in this build.
func (*Decoder) Open([]byte) (width, height int, err error) { return 0, 0, errNotBuilt }

// BufferBytes is zero in this build.
func (*Decoder) BufferBytes() int64 { return 0 }

// Decode fails in this build.
func (*Decoder) Decode(Request, []byte, int) (left int, err error) { return 0, errNotBuilt }

// Check fails in this build.
func (*Decoder) Check() (warning string, err error) { return "", errNotBuilt }

// Close does nothing.
func (*Decoder) Close() {}

// Encode fails in this build.
func Encode([]byte, int, int, int, bool) ([]byte, error) { return nil, errNotBuilt }

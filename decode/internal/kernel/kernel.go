// Package kernel holds the per-pixel routines: JPEG's inverse DCT, upsampling and colour conversion, antialiased
// bilinear resize, flip and normalisation. The portable Go versions define the results. The AVX2 versions give the
// same bytes and are chosen at run time; the noasm build tag leaves them out.
package kernel

import "unsafe"

//go:generate go run -C _generate . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg kernel

// PixelBytes is the size of a pixel: red, green, blue and one unused byte.
const PixelBytes = 4

const (
	vectorBytes  = 32
	vectorPixels = vectorBytes / PixelBytes
)

// Image is a reusable block of pixels.
type Image struct {
	Pix                   []byte
	Width, Height, Stride int
	memory                []byte
}

// Reset sizes the image, keeping its memory where that is enough. The pixels are undefined.
func (m *Image) Reset(width, height int) {
	m.Width, m.Height, m.Stride = width, height, roundUp(width*PixelBytes, vectorBytes)
	// The vector code reads rows in pairs and in whole vectors, so it may pass the last pixel.
	m.memory = resized(m.memory, (height+1)*m.Stride+vectorBytes+Slack)
	// No row starts on a vector's boundary. libjpeg-turbo writes such rows around the cache,
	// and the resize would have to fetch them back from memory.
	m.Pix = m.memory[(vectorBytes/2-uintptr(unsafe.Pointer(&m.memory[0])))%vectorBytes:]
}

// Row returns the pixels of row y.
func (m *Image) Row(y int) []byte {
	return m.Pix[y*m.Stride:][:m.Width*PixelBytes]
}

func resized[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/8)
	}
	return s[:n]
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }

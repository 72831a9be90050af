package libjpeg

import (
	"bytes"
	"image"
	"image/jpeg"
)

// EncodeImage is Encode in any build. Without libjpeg it uses Go's encoder, which writes only 4:2:0.
func EncodeImage(img *image.RGBA, quality int, subsample bool) ([]byte, error) {
	if Version() != "" {
		return Encode(img.Pix, img.Rect.Dx(), img.Rect.Dy(), quality, subsample)
	}
	var data bytes.Buffer
	err := jpeg.Encode(&data, img, &jpeg.Options{Quality: quality})
	return data.Bytes(), err
}

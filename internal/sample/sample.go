// Package sample makes JPEG files that cost as much to decode as ImageNet's, for a run
// without data. That cost follows from the pixels, the bits per pixel and the chroma sampling.
package sample

import (
	"context"
	"fmt"
	"image"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/libjpeg"
)

// Sixteen quantiles each of 167 ImageNet photographs, which average 192,000 pixels and 106 kB.
// Three quarters of those are 4:4:4. The sample has every pairing of a size and a density.
var (
	sizes = []image.Point{
		{200, 180}, {320, 240}, {400, 300}, {500, 323}, {500, 333}, {333, 500}, {500, 334}, {500, 359},
		{500, 375}, {500, 375}, {375, 500}, {500, 375}, {500, 375}, {413, 500}, {600, 450}, {850, 640},
	}
	bitsPerPixel = []float64{1.2, 1.5, 1.9, 2.5, 3.0, 3.5, 4.1, 4.3, 4.7, 5.2, 5.7, 6.1, 6.5, 7.0, 7.6, 9.0}
)

const (
	quality         = 95
	calibrationSide = 128
)

// Write fills a folder with the sample, in a class folder for each density.
func Write(ctx context.Context, folder string) error {
	grain := newTexture()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(host.CPUs())
	for class := range bitsPerPixel {
		group.Go(func() error { return writeClass(ctx, grain, filepath.Join(folder, fmt.Sprintf("%02d", class)), class) })
	}
	return group.Wait()
}

func writeClass(ctx context.Context, grain *texture, folder string, class int) error {
	subsample := class%4 == 0
	strength, err := calibrate(grain, bitsPerPixel[class], subsample)
	if err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for i, size := range sizes {
		data, err := libjpeg.EncodeImage(grain.paint(size, strength, class*len(sizes)+i), quality, subsample)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprintf("%02d.jpg", i)), data, 0o644); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// calibrate bisects for the strength of texture that compresses to the given bits per pixel.
func calibrate(grain *texture, bits float64, subsample bool) (strength float64, err error) {
	const headerBytes = 600
	low, high := 0.1, 200.0
	for range 10 {
		strength = math.Sqrt(low * high)
		data, err := libjpeg.EncodeImage(grain.paint(image.Pt(calibrationSide, calibrationSide), strength, 0), quality, subsample)
		if err != nil {
			return 0, err
		}
		if float64(8*(len(data)-headerBytes))/(calibrationSide*calibrationSide) < bits {
			low = strength
		} else {
			high = strength
		}
	}
	return strength, nil
}

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/loader"
)

const (
	smallImages    = 60_000
	smallDifferent = 2000
	smallSide      = 28
	smallQuality   = 95
)

func (s *setup) overhead() error {
	small, err := s.shrink(smallImages)
	if err != nil {
		return err
	}
	rec, bare, folder := filepath.Join(s.scratch, "small.rec"), filepath.Join(s.scratch, "bare.rec"), filepath.Join(s.scratch, "small")
	_, err = dataset.PackSamples(context.Background(), small, rec, dataset.PackOptions{})
	err = errors.Join(err, os.Link(rec, bare), os.Mkdir(folder, 0o777))
	for i := 0; i < len(small) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".jpg")), small[i].Data, 0o666)
	}
	if err != nil {
		return err
	}
	fmt.Println("| 28x28 JPEGs in | Pipeline | Decoder alone | Ratio | Range |\n|---|---:|---:|---:|---:|")
	for _, data := range [][2]string{{"a `.rec` without an index", bare}, {"a `.rec` with one", rec}, {"a folder", folder}} {
		own, alone, ratio, err := s.against(func() (float64, error) { return s.pipelineRate(data[1]) }, func() (float64, error) { return decoderRate(small) })
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %s img/s | %s img/s | %s |\n", data[0], human.Number(own), human.Number(alone), ratio)
	}
	return nil
}

// shrink makes random crops of the photographs.
func (s *setup) shrink(count int) (small []loader.Sample, err error) {
	recipe, _ := decode.NewRecipe("train")
	recipe.Width, recipe.Height = smallSide, smallSide
	decoder, err := decode.New(decode.Options{Recipe: recipe, Pixels: "uint8"})
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	var tensor decode.Tensor
	for i := 0; i < count && err == nil; i++ {
		var data []byte
		if i >= smallDifferent {
			data = append(data, small[i%smallDifferent].Data...)
		} else if err = decoder.Decode(decode.Source{Data: s.photos[i%len(s.photos)].Data}, uint64(i), &tensor); err == nil {
			data, err = libjpeg.EncodeImage(toRGBA(&tensor), smallQuality, true)
		}
		small = append(small, loader.Sample{Data: data})
	}
	return small, err
}

// toRGBA copies a tensor of uint8 with three channels.
func toRGBA(t *decode.Tensor) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, t.Width, t.Height))
	for i := range t.Width * t.Height {
		copy(img.Pix[4*i:], t.Data[3*i:][:3])
		img.Pix[4*i+3] = 0xff
	}
	return img
}

func (s *setup) pipelineRate(path string) (float64, error) {
	output, err := exec.Command(s.iobound, path, "--test-io", "--json", "--recipe=none", "--trials=2", "--duration=1s").Output()
	var r result.Result
	if err == nil {
		err = json.Unmarshal(output, &r)
	}
	return r.Pipeline.ImagesPerSec, err
}

// decoderRate decodes from memory on every CPU, each into one tensor.
func decoderRate(images []loader.Sample) (float64, error) {
	const length = 2 * time.Second
	recipe, _ := decode.NewRecipe("none")
	var group errgroup.Group
	var done atomic.Int64
	began := time.Now()
	for range host.CPUs() {
		group.Go(func() error {
			decoder, err := decode.New(decode.Options{Recipe: recipe})
			if err != nil {
				return err
			}
			defer decoder.Close()
			var tensor decode.Tensor
			count := 0
			for ; err == nil && (count%256 != 0 || time.Since(began) < length); count++ {
				err = decoder.Decode(decode.Source{Data: images[count%len(images)].Data}, 0, &tensor)
				// As the pipeline's workers do: without it the scheduler gets in the way of cgo.
				if count%64 == 0 {
					runtime.Gosched()
				}
			}
			done.Add(int64(count))
			return err
		})
	}
	err := group.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), err
}

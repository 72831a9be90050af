package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

// shardImages make a row group of 100 MB.
const shardImages = 1000

// storedFormat is one that write_formats.py knows by its name. iobound is given the file in its folder, or else the folder.
type storedFormat struct{ name, title, file string }

var (
	imageFolder  = storedFormat{name: "folder", title: "Image folder"}
	parquet      = storedFormat{name: "parquet", title: "Parquet, from `to_parquet`"}
	parquetPages = storedFormat{name: "parquet-pages", title: "Parquet, Snappy pages of 100 MB"}
	arrow        = storedFormat{name: "arrow", title: "Arrow, from `save_to_disk`"}

	storedFormats = []storedFormat{
		parquet, parquetPages, arrow,
		{name: "tar", title: "Tar shards"},
		{name: "zip", title: "Zip", file: "train.zip"},
		{name: "lmdb", title: "LMDB"},
		{name: "tfrecord", title: "TFRecord", file: "*.tfrecord"},
	}
)

func (f storedFormat) in(folder string) string { return filepath.Join(folder, f.name, f.file) }

// output runs a command, whose error has the end of what it complained of.
func output(cmd *exec.Cmd) ([]byte, error) {
	data, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		err = fmt.Errorf("%w: %s", err, strings.Join(lines[max(0, len(lines)-3):], " "))
	}
	return data, err
}

func (s *setup) runPython(args ...string) ([]byte, error) {
	cmd := exec.Command(s.python, args...)
	cmd.Env = append(os.Environ(), "HF_HUB_OFFLINE=1", "HF_HOME="+filepath.Join(s.scratch, "huggingface"))
	return output(cmd)
}

// write repeats the images up to count in each format, in a folder of the given name. It keeps what it has written before.
func (s *setup) write(name string, images []loader.Sample, count, shards int, formats ...storedFormat) (string, error) {
	folder := filepath.Join(s.scratch, name)
	originals := filepath.Join(folder, "originals")
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	err := os.MkdirAll(originals, 0o777)
	for i := 0; i < len(images) && err == nil; i++ {
		err = os.WriteFile(filepath.Join(originals, fmt.Sprint(i)), images[i].Data, 0o666)
	}
	if err != nil {
		return "", err
	}
	args := []string{"benchmarks/scale/write_formats.py", fmt.Sprint("--count=", count), fmt.Sprint("--shards=", shards), originals, folder}
	for _, f := range formats {
		args = append(args, f.name)
	}
	_, err = s.runPython(args...)
	syscall.Sync() // or writing back would slow what is timed next
	return folder, err
}

// photosInEveryFormat has a shard for each worker of a DataLoader.
func (s *setup) photosInEveryFormat() (folder string, count int, err error) {
	const mostImages = 8 * shardImages
	count = min(shardImages*host.CPUs(), mostImages)
	folder, err = s.write("photos", s.photos, count, host.CPUs(), append(storedFormats, imageFolder)...)
	return folder, count, err
}

// warmRate is the pipeline's. It fails unless all the images were found and none failed.
func (s *setup) warmRate(path string, count int) func() (float64, error) {
	return func() (float64, error) {
		data, err := output(exec.Command(s.iobound, path, "--test-io", "--json", "--cache=warm", "--batch-size=64", "--trials=2", "--duration=750ms"))
		if err != nil {
			return 0, err
		}
		var r result.Result
		if err := json.Unmarshal(data, &r); err != nil {
			return 0, err
		}
		if r.Pipeline.Failed > 0 || r.Dataset.Images != count && !r.Dataset.Estimated {
			return 0, fmt.Errorf("%d of %d images were found, and %d failed", r.Dataset.Images, count, r.Pipeline.Failed)
		}
		return r.Pipeline.ImagesPerSec, nil
	}
}

// compareRates prints a row, also for a failure, after which the other rows are still measured.
func (s *setup) compareRates(title string, ours, peer func() (float64, error)) error {
	own, peers, ratio, err := s.against(ours, peer)
	if err != nil {
		fmt.Printf("| %s | failed | | | |\n", title)
		return fmt.Errorf("%s: %w", title, err)
	}
	fmt.Printf("| %s | %s img/s | %s img/s | %s |\n", title, human.Number(own), human.Number(peers), ratio)
	return nil
}

func (s *setup) rates() error {
	folder, count, err := s.photosInEveryFormat()
	if err != nil {
		return err
	}
	fmt.Println("| Format | Pipeline | On the image folder | Ratio | Range |\n|---|---:|---:|---:|---:|")
	for _, f := range storedFormats {
		err = errors.Join(err, s.compareRates(f.title, s.warmRate(f.in(folder), count), s.warmRate(imageFolder.in(folder), count)))
	}
	return err
}

func (s *setup) datasets() error {
	folder, count, err := s.photosInEveryFormat()
	if err != nil {
		return err
	}
	fmt.Printf("| With %s | Pipeline | `datasets` in a DataLoader | Ratio | Range |\n|---|---:|---:|---:|---:|\n", human.Count(host.CPUs(), "worker"))
	for _, c := range []struct {
		title, how string
		format     storedFormat
	}{
		{"Parquet, `load_dataset`", "load_dataset", parquet},
		{"Parquet, `streaming=True`", "streaming", parquet},
		{"Arrow, `load_from_disk`", "load_from_disk", arrow},
	} {
		path := c.format.in(folder)
		err = errors.Join(err, s.compareRates(c.title, s.warmRate(path, count), s.datasetsRate(path, c.how)))
	}
	return err
}

func (s *setup) datasetsRate(path, how string) func() (float64, error) {
	return func() (float64, error) {
		data, err := s.runPython("benchmarks/peers/datasets_loader.py", path, "--how="+how, fmt.Sprint("--workers=", host.CPUs()))
		if err != nil {
			return 0, err
		}
		var line struct {
			Rate float64 `json:"images_per_sec"`
		}
		err = json.Unmarshal(data, &line)
		return line.Rate, err
	}
}

package dataset

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/dataset/internal/scan"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/loader"
)

// VerifyOptions are the settings of [Verify]. Zero values take the defaults.
type VerifyOptions struct {
	// Open holds the options that the data set was opened with, since Verify opens RecordIO files again.
	Open loader.Options
	// Workers is the number of images that are read at once. The default is one per usable CPU, and at least 16.
	Workers int
	// MaxPixels is as in [decode.Options]. A larger image is bad.
	MaxPixels int
	// Progress, if set, is called with the share that is done, from 0 to 1.
	Progress func(done float64)
}

// Verification is the outcome of decoding every image. As JSON it is what --verify adds to `iobound inspect`.
type Verification struct {
	// Decoded counts the samples of which no image is bad.
	Decoded int `json:"decoded"`
	// Bad lists the files and images that could not be read or decoded. Each reason starts with its cause.
	Bad []result.Failure `json:"bad"`
	// Oddities decode here, and may not in another loader. Each reason starts with its kind and a colon.
	Oddities []result.Failure `json:"oddities"`
	// Profile describes the images that were decoded. It is nil if there are none.
	Profile *result.Profile `json:"-"`
	// Bytes is the size of all images that could be read.
	Bytes int64 `json:"-"`
}

// Verify decodes every image to its end. A bad image is no error: it is listed in the outcome.
// RecordIO files are read whole and without their index, which may be stale or list only some records.
func Verify(ctx context.Context, data *loader.Dataset, options VerifyOptions) (*Verification, error) {
	info := data.Info()
	if info.Kind == "recordio" {
		options.Open.WithoutIndex = true
		whole, err := data.Reopen(ctx, options.Open)
		if err != nil {
			return nil, err
		}
		defer whole.Close()
		data = whole
	}
	v := &Verification{Bad: badFiles(info.LeftOut), Oddities: []result.Failure{}}
	var profiler Profiler
	scanner := scan.Scanner[finding]{
		Workers:   options.Workers,
		Progress:  options.Progress,
		NewWorker: func() (scan.Worker[finding], error) { return newChecker(options.MaxPixels) },
		Collect: func(f finding) error {
			v.add(f, &profiler)
			return nil
		},
	}
	if err := scanner.Dataset(ctx, data); err != nil {
		return nil, err
	}
	v.Profile = profiler.Profile()
	return v, nil
}

func (v *Verification) add(f finding, profiler *Profiler) {
	v.Bytes += int64(f.bytes)
	if f.failure != "" {
		v.Bad = append(v.Bad, result.Failure{Name: f.name, Reason: f.failure})
		return
	}
	v.Decoded++
	profiler.add(f.header)
	for _, reason := range f.oddities {
		v.Oddities = append(v.Oddities, result.Failure{Name: f.name, Reason: reason})
	}
}

// badFiles lists whole files that could not be opened, with the same causes that bad images have.
func badFiles(reasons map[string]error) []result.Failure {
	bad := []result.Failure{}
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		cause := "corrupt"
		stat, err := os.Stat(path)
		switch {
		case address.Is(path):
			if errors.Is(reasons[path], fs.ErrPermission) {
				cause = "unreadable"
			}
		case errors.Is(err, fs.ErrNotExist):
			cause = "missing"
		case err != nil || errors.Is(reasons[path], fs.ErrPermission):
			cause = "unreadable"
		case stat.Size() == 0:
			cause = "empty"
		}
		detail := strings.TrimPrefix(reasons[path].Error(), path+": ")
		if !startsWithCause.MatchString(detail) {
			detail = cause + ": " + detail
		}
		bad = append(bad, result.Failure{Name: path, Reason: detail})
	}
	return bad
}

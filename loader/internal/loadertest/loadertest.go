// Package loadertest has the steps that the tests of all formats share.
package loadertest

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

// TinyJPEG is a whole image of a few hundred bytes.
var TinyJPEG = testkit.JPEG(8, 8, 0)

// Open opens a data set, and closes it when the test ends.
func Open(t *testing.T, options loader.Options, paths ...string) *loader.Dataset {
	t.Helper()
	d, err := loader.Open(t.Context(), paths, options)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, d.Close()) })
	return d
}

// Inspect returns a data set's contents.
func Inspect(t *testing.T, d *loader.Dataset) loader.Contents {
	t.Helper()
	c, err := d.Inspect(t.Context())
	testkit.Check(t, err)
	return c
}

// OpenError returns the error of opening a data set and making a reader for it.
func OpenError(t *testing.T, options loader.Options, paths ...string) error {
	t.Helper()
	d, err := loader.Open(t.Context(), paths, options)
	if err == nil {
		_, err = d.NewReader()
		testkit.Check(t, d.Close())
	}
	return err
}

// ReadAll reads a data set in spans of the given number of units.
func ReadAll(t *testing.T, d *loader.Dataset, spanUnits int) (samples []loader.Sample, failures []string) {
	t.Helper()
	reader, err := d.NewReader()
	testkit.Check(t, err)
	defer reader.Close()
	var s loader.Sample
	for first := 0; first < d.Units(); first += spanUnits {
		reader.Select(first, first+spanUnits)
		for err := reader.Next(&s); !errors.Is(err, io.EOF); err = reader.Next(&s) {
			if err != nil {
				failures = append(failures, s.Name()+": "+err.Error())
				continue
			}
			samples = append(samples, s.Clone())
		}
	}
	return samples, failures
}

// Labels joins the samples' labels.
func Labels(samples []loader.Sample) (labels []float64) {
	for _, s := range samples {
		labels = append(labels, s.Label...)
	}
	return labels
}

// Warnings joins a data set's warnings.
func Warnings(d *loader.Dataset) string { return strings.Join(d.Info().Warnings, "\n") }

// identities tell samples apart by name, label and content.
func identities(t *testing.T, d *loader.Dataset, spanUnits int) (all []string) {
	t.Helper()
	samples, failures := ReadAll(t, d, spanUnits)
	for _, s := range samples {
		identity := fmt.Sprint(s.Name(), s.Label, crc32.ChecksumIEEE(s.Data))
		for _, other := range s.Others {
			identity += fmt.Sprint(" ", other.Name, crc32.ChecksumIEEE(other.Data))
		}
		all = append(all, identity)
	}
	return append(all, failures...)
}

// WantCover checks that the shards hold everything once, and say how much they hold.
func WantCover(t *testing.T, d *loader.Dataset, count int) (shards []*loader.Dataset) {
	t.Helper()
	var joined []string
	images := 0
	for index := range count {
		shard, err := d.Shard(t.Context(), index, count)
		testkit.Check(t, err)
		if counted := Inspect(t, shard).Images; counted != shard.Info().Images {
			t.Errorf("shard %d of %d says that it has %d images, and has %d", index, count, shard.Info().Images, counted)
		}
		joined = append(joined, identities(t, shard, 1+index*3)...)
		images += shard.Info().Images
		shards = append(shards, shard)
		testkit.Check(t, shard.Close())
	}
	want := identities(t, d, 5)
	slices.Sort(want)
	slices.Sort(joined)
	if !slices.Equal(joined, want) || images != d.Info().Images {
		t.Fatalf("%v in %d shards: %d samples and a count of %d, want %d and %d", d.Info().Paths, count, len(joined), images, len(want), d.Info().Images)
	}
	return shards
}

// EnterTree writes the texts, and the named files with their own names in them, and makes their folder the working one.
func EnterTree(t *testing.T, texts map[string]string, names string) {
	t.Helper()
	files := map[string][]byte{}
	for name := range strings.FieldsSeq(names) {
		files[name] = []byte(name)
	}
	for name, text := range texts {
		files[name] = []byte(text)
	}
	t.Chdir(testkit.Files(t, files))
}

// Summary gives "image+mask&other=label" for each sample, by the files' contents, and then the failures.
func Summary(t *testing.T, d *loader.Dataset) string {
	t.Helper()
	samples, failures := ReadAll(t, d, 2)
	var entries []string
	for _, s := range samples {
		entry := string(s.Data)
		for _, other := range s.Others {
			entry += map[bool]string{true: "+", false: "&"}[other.IsMask] + string(other.Data)
		}
		for _, value := range s.Label {
			entry += fmt.Sprint("=", value)
		}
		entries = append(entries, entry)
	}
	return strings.Join(append(entries, failures...), " ")
}

package feed

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
)

const loaderFolder = "../../../../loader/"

// storedLabels reads a data set from end to end.
func storedLabels(t *testing.T, path string) (labels []int64) {
	t.Helper()
	data, err := loader.Open(t.Context(), []string{path}, loader.Options{})
	testkit.Check(t, err)
	defer data.Close()
	reader, err := data.NewReader()
	testkit.Check(t, err)
	reader.Select(0, data.Units())
	for {
		var s loader.Sample
		err := reader.Next(&s)
		if errors.Is(err, io.EOF) {
			return labels
		}
		testkit.Check(t, err)
		labels = append(labels, int64(s.Label[0]))
	}
}

func wantStoredLabels(t *testing.T, path string) {
	t.Helper()
	want := storedLabels(t, path)
	s := settingsFor(path)
	c := connect(t, s)
	got := slices.Concat(joined(c.take(c.whole(0, s.BatchSize, 0, 2))).Labels, joined(c.take(c.whole(0, s.BatchSize, 1, 2))).Labels)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || c.Samples != len(want) {
		t.Errorf("%s: %d samples with the labels %v, want %v", path, c.Samples, got, want)
	}
}

func TestTablesAndDatabasesGiveTheirLabels(t *testing.T) {
	const tables = loaderFolder + "internal/huggingface/testdata/tables/"
	packed, err := os.Open(loaderFolder + "internal/lmdb/testdata/caffe_raw.mdb.gz")
	testkit.Check(t, err)
	defer packed.Close()
	inflating, err := gzip.NewReader(packed)
	testkit.Check(t, err)
	database, err := io.ReadAll(inflating)
	testkit.Check(t, err)
	for _, path := range []string{
		tables + "hub", tables + "saved", tables + "words.parquet", tables + "words.arrow", loaderFolder + "testdata/pixels_v7.mat",
		testkit.Files(t, map[string][]byte{"data.mdb": database}),
	} {
		wantStoredLabels(t, path)
	}
	_, err = tryConnect(t, settingsFor(tables+"masks.parquet"))
	testkit.WantError(t, err, "masks", "use a DataLoader")
}

func TestPublicFilesGiveTheirLabels(t *testing.T) {
	for _, path := range []string{"modern/tfrecord", "modern/lmdb/caffe_raw"} {
		wantStoredLabels(t, testkit.Shared(t, path))
	}
}

func TestObjectStorageThatFailsIsNoBadImage(t *testing.T) {
	var refuses atomic.Bool
	server := &objects.Server{Files: map[string][]byte{}, Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		return refuses.Load() && objects.Refuse(w, r, http.StatusForbidden, "ExpiredToken")
	}}
	for level := range 2 * perClass {
		server.Files[fmt.Sprintf("train/class%d/%03d.jpg", level/perClass, level)] = picture(level)
	}
	server.Start(t)
	s := settingsFor("s3://bucket/train")
	s.SkipsBad = true
	c := connect(t, s)
	got := joined(c.take(c.whole(0, s.BatchSize, 0, 1)))
	wantLabels(t, got)
	if len(got.Labels) != 2*perClass {
		t.Errorf("%d images, and %v", len(got.Labels), got.Failures)
	}
	refuses.Store(true)
	_, err := c.tryTake(c.whole(9, s.BatchSize, 0, 1))
	testkit.WantError(t, err, "s3://bucket/train")
}

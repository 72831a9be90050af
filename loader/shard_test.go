package loader_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestFilesAreDealtInTurnSoThatEveryRankHasEveryClass(t *testing.T) {
	files, list := map[string][]byte{}, ""
	for i := range 11 {
		name := fmt.Sprintf("%d/%02d.jpg", i/4, i)
		files[name], list = loadertest.TinyJPEG, list+fmt.Sprintf("%s %d\n", name, i/4)
	}
	folder := testkit.Files(t, files)
	for _, d := range []*loader.Dataset{loadertest.Open(t, loader.Options{}, folder), loadertest.Open(t, loader.Options{Root: folder}, testkit.Files(t, map[string][]byte{"a.txt": []byte(list)})+"/a.txt")} {
		loadertest.WantCover(t, d, 11)
		shard := loadertest.WantCover(t, d, 3)[1]
		if samples, _ := loadertest.ReadAll(t, shard, 2); !slices.Equal(loadertest.Labels(samples), []float64{0, 1, 1, 2}) || shard.Info().Bytes != int64(4*len(loadertest.TinyJPEG)) {
			t.Errorf("labels %v, %+v", loadertest.Labels(samples), shard.Info())
		}
		_, err := d.Shard(t.Context(), 11, 12)
		testkit.WantError(t, err, "11 images", "shard 11 of 12", "fewer ranks")
		_, err = d.Shard(t.Context(), 3, 3)
		testkit.WantError(t, err, "count from 0")
	}
}

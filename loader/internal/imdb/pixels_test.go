package imdb

import (
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

func TestARankHoldsOnlyItsOwnPixels(t *testing.T) {
	r := format.NewRequest(&store.Local{}, nil, format.Options{})
	defer r.Store.Close()
	whole, err := r.OpenAs(t.Context(), Format{}, []string{"../../testdata/pixels_v73.mat"})
	testkit.Check(t, err)
	for rank := range 3 {
		shard, err := whole.Shard(t.Context(), format.Rank{Index: rank, Count: 3}, &format.Info{})
		testkit.Check(t, err)
		_, err = shard.NewCursor(t.Context(), store.ReadOptions{})
		testkit.Check(t, err)
		if held := len(shard.(*pixelSource).pixels); int64(3*held) != r.Info.Bytes {
			t.Errorf("%d bytes of %d", held, r.Info.Bytes)
		}
	}
	if whole.(*pixelSource).pixels != nil {
		t.Error("all the pixels were converted too")
	}
}

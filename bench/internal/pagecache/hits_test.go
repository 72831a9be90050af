package pagecache

import (
	"container/list"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/internal/testkit"
)

func TestHitShareIsThatOfASimulatedCache(t *testing.T) {
	const images, epochs = 4000, 5
	rng := rand.New(rand.NewPCG(7, 8))
	for _, held := range []float64{0.1, 0.5, 0.9} {
		cache, places, hits := list.New(), map[int]*list.Element{}, 0
		for range 1 + epochs {
			for _, image := range rng.Perm(images) {
				if place := places[image]; place != nil {
					cache.MoveToFront(place)
					hits++
				} else if places[image] = cache.PushFront(image); float64(cache.Len()) > held*images {
					delete(places, cache.Remove(cache.Back()).(int))
				}
			}
		}
		if got, want := hitShare(held, 1, "shuffle"), float64(hits)/images/epochs; math.Abs(got-want) > 0.015 {
			t.Errorf("with %v held: %v, and the simulation gives %v", held, got, want)
		}
	}
}

func TestHitShareOfANodeThatIsDealtAPartEachEpoch(t *testing.T) {
	const images, epochs = 4000, 10
	rng := rand.New(rand.NewPCG(7, 9))
	for _, nodes := range []int{2, 4, 16} {
		for _, held := range []float64{0.1, 0.5, 0.9} {
			cache, places, hits := list.New(), map[int]*list.Element{}, 0
			for epoch := -4 * nodes; epoch < epochs*nodes; epoch++ {
				for _, image := range rng.Perm(images)[:images/nodes] {
					if place := places[image]; place != nil {
						cache.MoveToFront(place)
						hits += min(1, max(0, epoch+1))
					} else if places[image] = cache.PushFront(image); float64(cache.Len()) > held*images {
						delete(places, cache.Remove(cache.Back()).(int))
					}
				}
			}
			if got, want := hitShare(held, 1/float64(nodes), "shuffle"), float64(hits)/images/epochs; math.Abs(got-want) > 0.015 {
				t.Errorf("%d nodes, with %v held: %v, and the simulation gives %v", nodes, held, got, want)
			}
		}
	}
}

func TestANodeCachesItsOwnRecordsButAllOfAFolder(t *testing.T) {
	image := testkit.JPEG(16, 8, 0)
	rec, idx := testkit.RecordIO(slices.Repeat([][]byte{testkit.ImageRecord(image, 1)}, 4)...)
	folder := testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": idx, "c/1.jpg": image, "c/2.jpg": image, "c/3.jpg": image, "c/4.jpg": image})
	for path, want := range map[string]string{"a.rec": "0.80 1.00", "c": "0.60 0.75"} {
		data := benchtest.Open(t, folder+"/"+path)
		benchtest.OnNodes(t, []int{0, 0, 0, 1}, func(ctx context.Context, group *ranks.Group) error {
			shard, err := data.Shard(ctx, group.Rank, group.Size)
			if err != nil {
				return err
			}
			held, turnover, err := nodeShares(group, shard.Info(), "shuffle", 0.6*float64(data.Info().Bytes))
			if got := fmt.Sprintf("%.2f %.2f", held, turnover); got != want {
				t.Errorf("%s: %s, want %s", path, got, want)
			}
			return err
		})
	}
}

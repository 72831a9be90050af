package bench

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func newTestRunner(t *testing.T, files map[string][]byte, config Config) *runner {
	t.Helper()
	data := open(t, testkit.Files(t, files))
	config, err := config.complete(data.Info(), 2)
	testkit.Check(t, err)
	return &runner{
		data: data, config: config, cpus: 2, slotBytes: 16, failures: newFailures(),
		order: newOrder(config.Order, data.Info(), data.Units(), 1), plannedTrials: 1,
	}
}

func TestEverySlotHoldsOneWholeGoodImage(t *testing.T) {
	files := levels(50)
	files["007.jpg"], files["031.jpg"] = nil, []byte("broken")
	for _, l := range []layout{
		{workers: 4, readers: 9, groups: 12, groupSize: 7, batches: 2, batchSize: 5},
		{workers: 8, readers: 1, groups: 2, groupSize: 1, batches: 1, batchSize: 1},
		{workers: 1, readers: 3, groups: 4, groupSize: 64, batches: 3, batchSize: 100},
	} {
		r := newTestRunner(t, files, quick(t))
		p, err := r.start(t.Context(), l, r.order)
		testkit.Check(t, err)
		var seen [256]int
		for range 9600 / l.batchSize {
			b, err := p.next()
			testkit.Check(t, err)
			for _, tensor := range b.tensors {
				if seen[tensor.Data[0]]++; bytes.Count(tensor.Data, tensor.Data[:1]) != 16 {
					t.Errorf("%+v: a slot holds %v", l, tensor.Data)
				}
				// A slot that is delivered again without being filled shows as image 255.
				copy(tensor.Data, bytes.Repeat([]byte{255}, 16))
			}
			p.ring.release(b)
		}
		p.stop()
		for level, count := range seen {
			if good := level < 50 && level != 7 && level != 31; good && (count < 180 || count > 220) || !good && count > 0 {
				t.Errorf("%+v: image %d came %d times in about 200 epochs", l, level, count)
			}
		}
	}
}

func TestEveryOrderCoversEachEpochOnce(t *testing.T) {
	const units = 1003
	info := loader.Info{Images: units, Bytes: units << 20, Packed: true}
	epoch := func(o *order) (visited []int) {
		spans := make([]span, o.spans)
		o.take(spans)
		for _, s := range spans {
			for unit := s.first; unit < s.end; unit++ {
				visited = append(visited, unit)
			}
		}
		return visited
	}
	for name, spanUnits := range map[string]int{"shuffle": 1, "chunk": 8, "sequential": 8} {
		o := newOrder(name, info, units, 5)
		first, second := epoch(o), epoch(o)
		for _, visited := range [][]int{first, second} {
			if distinct := slices.Compact(slices.Sorted(slices.Values(visited))); len(visited) != units || len(distinct) != units || distinct[units-1] != units-1 {
				t.Errorf("%s: an epoch has %d units, %d of them different", name, len(visited), len(distinct))
			}
		}
		inOrder := name == "sequential"
		if o.spanUnits != spanUnits || slices.IsSorted(first) != inOrder || slices.Equal(first, second) != inOrder ||
			!slices.Equal(first, epoch(newOrder(name, info, units, 5))) || slices.Equal(first, epoch(newOrder(name, info, units, 6))) != inOrder {
			t.Errorf("%s: spans of %d, starting %v and then %v", name, o.spanUnits, first[:20], second[:20])
		}
	}
}

func TestASequentialRunSkipsThroughTheData(t *testing.T) {
	o, spans := newOrder("sequential", loader.Info{Images: 1000}, 1000, 0), make([]span, 1)
	o.skipTo(0.5)
	o.skipTo(0.25)
	if o.take(spans); spans[0].first != 500 {
		t.Errorf("it reads unit %d, want 500", spans[0].first)
	}
}

func TestTrialsFromBeforeAndAfterTheDataRanOutAreNotMixed(t *testing.T) {
	r := newTestRunner(t, levels(4), quick(t))
	r.order.read.Store(-1 << 40)
	r.config.Progress = func(Progress) { r.order.read.Store(4) }
	s := stage{layout: r.layout(1), order: r.order, trials: 2, duration: time.Millisecond}
	if _, err := r.measure(t.Context(), s); !errors.Is(err, errNowCached) {
		t.Errorf("error %v", err)
	}
	r.timedTrials = 0
	if _, err := r.measure(t.Context(), s); err != nil || !r.cached {
		t.Errorf("starting over gives %v, cached %v", err, r.cached)
	}
}

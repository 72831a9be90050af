package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/iobound/iobound/bench/internal/benchtest"
	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func noOptions() loader.ReadOptions { return loader.ReadOptions{} }

func workloadOf(t *testing.T, files map[string][]byte) (Workload, *Order) {
	t.Helper()
	data := benchtest.Open(t, testkit.Files(t, files))
	w := Workload{Data: data, Decode: benchtest.Tiny(t), CPUs: 2, BatchSize: 8, SlotBytes: 16, Failures: NewFailures()}
	return w, NewOrder("shuffle", data.Info(), data.Units(), 1)
}

func TestEverySlotHoldsOneWholeGoodImage(t *testing.T) {
	files := testkit.Levels(50)
	files["007.jpg"], files["031.jpg"] = nil, []byte("broken")
	for _, l := range []Layout{
		{Workers: 4, Readers: 9, groups: 12, groupSize: 7, Batches: 2, BatchSize: 5},
		{Workers: 8, Readers: 1, groups: 2, groupSize: 1, Batches: 1, BatchSize: 1},
		{Workers: 2, Readers: 3, groups: 12, groupSize: 2, extraGroups: 3, Batches: 2, BatchSize: 5},
		{Workers: 1, Readers: 3, groups: 4, groupSize: 64, Batches: 3, BatchSize: 100},
	} {
		w, order := workloadOf(t, files)
		p, err := Open(t.Context(), w, l)
		testkit.Check(t, err)
		s, err := p.Start(t.Context(), order, noOptions)
		testkit.Check(t, err)
		var seen [256]int
		for range 9600 / l.BatchSize {
			b, err := s.Next(nil)
			testkit.Check(t, err)
			for _, tensor := range b.tensors {
				if seen[tensor.Data[0]]++; bytes.Count(tensor.Data, tensor.Data[:1]) != 16 {
					t.Errorf("%+v: a slot holds %v", l, tensor.Data)
				}
				// A slot that is delivered again without being filled shows as image 255.
				copy(tensor.Data, bytes.Repeat([]byte{255}, 16))
			}
			s.Release(b)
		}
		s.Stop()
		p.Close()
		for level, count := range seen {
			if good := level < 50 && level != 7 && level != 31; good && (count < 180 || count > 220) || !good && count > 0 {
				t.Errorf("%+v: image %d came %d times in about 200 epochs", l, level, count)
			}
		}
	}
}

func TestOnlyEngineFastGathersImagesAndNoWorkerTakesAnothersShare(t *testing.T) {
	w, order := workloadOf(t, map[string][]byte{"a.jpg": make([]byte, 3<<20)})
	for _, c := range []struct {
		engine    string
		slotBytes int
		readAhead int64
		want      int
	}{
		{"turbo", 600_000, 0, 1},
		{"fast", 600_000, 0, 8},
		{"fast", 7 << 20, 0, 2},
		{"fast", 600_000, 72 << 20, 3},
		{"fast", 600_000, 1, 1},
	} {
		w.Decode.Engine, w.SlotBytes, w.ReadAhead = c.engine, c.slotBytes, c.readAhead
		if l := w.Layout(4, order); (1+l.extraGroups)*l.groupSize != c.want {
			t.Errorf("%+v: %+v", c, l)
		}
	}
}

func TestAWorkerGathersTheGroupsThatAreReadyAndWaitsForNone(t *testing.T) {
	s := &Stream{layout: Layout{extraGroups: 2}, ready: make(chan *group, 5)}
	s.loads.New = func() any { return newLoad(3) }
	for seed := range uint64(5) {
		g := newGroup(1)
		g.seeds = append(g.seeds, seed)
		s.ready <- g
	}
	for _, want := range [][]uint64{{0, 1, 2}, {3, 4}} {
		l := s.gather(<-s.ready)
		if !slices.EqualFunc(l.jobs[:len(l.samples)], want, func(job decode.Job, seed uint64) bool { return job.Seed == seed }) {
			t.Errorf("the load has the jobs %+v, want the seeds %v", l.jobs, want)
		}
	}
}

func TestEveryOrderCoversEachEpochOnce(t *testing.T) {
	const units = 1003
	info := loader.Info{Images: units, Bytes: units << 20, Packed: true}
	epoch := func(o *Order) (visited []int) {
		spans := make([]Span, o.spans)
		o.take(spans)
		for _, s := range spans {
			for unit := s.First; unit < s.End; unit++ {
				visited = append(visited, unit)
			}
		}
		return visited
	}
	for name, spanUnits := range map[string]int{"shuffle": 1, "chunk": 8, "sequential": 8} {
		o := NewOrder(name, info, units, 5)
		first, second := epoch(o), epoch(o)
		for _, visited := range [][]int{first, second} {
			if distinct := slices.Compact(slices.Sorted(slices.Values(visited))); len(visited) != units || len(distinct) != units || distinct[units-1] != units-1 {
				t.Errorf("%s: an epoch has %d units, %d of them different", name, len(visited), len(distinct))
			}
		}
		inOrder := name == "sequential"
		if o.spanUnits != spanUnits || slices.IsSorted(first) != inOrder || slices.Equal(first, second) != inOrder ||
			!slices.Equal(first, epoch(NewOrder(name, info, units, 5))) || slices.Equal(first, epoch(NewOrder(name, info, units, 6))) != inOrder {
			t.Errorf("%s: spans of %d, starting %v and then %v", name, o.spanUnits, first[:20], second[:20])
		}
	}
}

func TestASequentialRunSkipsThroughTheData(t *testing.T) {
	o, spans := NewOrder("sequential", loader.Info{Images: 1000}, 1000, 0), make([]Span, 1)
	o.SkipTo(0.5)
	o.SkipTo(0.25)
	if o.take(spans); spans[0].First != 500 {
		t.Errorf("it reads unit %d, want 500", spans[0].First)
	}
}

func TestStartingAndStoppingLeavesNoFailureAndNoDescriptor(t *testing.T) {
	var members []testkit.Member
	for name, data := range testkit.Levels(30) {
		members = append(members, testkit.Member{Name: name, Data: data})
	}
	w, order := workloadOf(t, map[string][]byte{"a.tgz": testkit.Compress(testkit.Tar(members...), "gzip"), "b.tar.gz": testkit.Compress(testkit.Tar(members...), "gzip")})
	p, err := Open(t.Context(), w, w.Layout(2, order))
	testkit.Check(t, err)
	defer p.Close()
	before, _ := os.ReadDir("/dev/fd")
	for range 20 {
		s, err := p.Start(t.Context(), order, noOptions)
		testkit.Check(t, err)
		_, err = s.Next(nil)
		s.Stop()
		testkit.Check(t, err)
	}
	if after, _ := os.ReadDir("/dev/fd"); len(after) > len(before) || w.Failures.Count().Failed > 0 {
		t.Errorf("%d descriptors became %d, and %+v", len(before), len(after), w.Failures.Count())
	}
}

func TestALimitedOrderKeepsToTheStartOfAStream(t *testing.T) {
	var members []testkit.Member
	for i := range 50 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: make([]byte, 100)})
	}
	w, order := workloadOf(t, map[string][]byte{"a.tgz": testkit.Compress(testkit.Tar(members...), "gzip")})
	reader, err := w.Data.NewReader()
	testkit.Check(t, err)
	f := newFeed(reader, order.Only([]Span{order.Next()}, 3, 1), 1)
	var names []string
	for sample := (loader.Sample{}); len(names) < 5; {
		if _, err := f.next(&sample); !errors.Is(err, io.EOF) {
			names = append(names, sample.StoredName())
		}
	}
	if !slices.Equal(names, []string{"0.jpg", "1.jpg", "2.jpg", "0.jpg", "1.jpg"}) {
		t.Error(names)
	}
}

func TestAWaitForMemoryIsNeitherWorkNorAFailure(t *testing.T) {
	w, order := workloadOf(t, map[string][]byte{"a.jpg": testkit.JPEG(1500, 1500, 1)})
	var err error
	w.Decode.Recipe, err = decode.NewRecipe("none")
	testkit.Check(t, err)
	defer memory.Limit(1 << 20)()
	p, err := Open(t.Context(), w, Layout{Workers: 4, Readers: 1, groups: 8, groupSize: 1, Batches: 4, BatchSize: 2})
	testkit.Check(t, err)
	defer p.Close()
	s, err := p.Start(t.Context(), order, noOptions)
	testkit.Check(t, err)
	b, err := s.Next(nil)
	testkit.Check(t, err)
	if tensor := b.tensors[0]; tensor.Width != 1500 || cap(tensor.Data) > w.SlotBytes {
		t.Errorf("a tensor %d wide keeps %d bytes", tensor.Width, cap(tensor.Data))
	}
	s.Stop()
	if s.Clocks().ShortOfMemory <= 0 || w.Failures.Count().Failed > 0 {
		t.Errorf("%+v, and %+v", s.Clocks(), w.Failures.Count())
	}
}

func TestASampleIsDeliveredOnlyIfAllItsImagesDecode(t *testing.T) {
	files := map[string][]byte{}
	for level := range byte(4) {
		files[fmt.Sprintf("images/%d.jpg", level)] = testkit.JPEG(8, 8, level)
		files[fmt.Sprintf("masks/%d.jpg", level)] = testkit.JPEG(8, 8, 200)
	}
	files["masks/2.jpg"] = []byte("broken")
	w, order := workloadOf(t, files)
	var seen [256]int
	testkit.Check(t, w.firstBatches(t.Context(), order, loader.ReadOptions{}, 1, 9, func(b *Batch) error {
		for _, tensor := range b.tensors {
			seen[tensor.Data[0]]++
		}
		return nil
	}))
	if failures := w.Failures.Count(); !slices.Equal(seen[:4], []int{3, 3, 0, 3}) || failures.Records != 1 {
		t.Fatalf("%v, %+v", seen[:4], failures)
	}
	testkit.WantText(t, w.Failures.Count().Named[0].Reason, "masks/2.jpg")
}

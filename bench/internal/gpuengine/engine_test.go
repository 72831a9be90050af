package gpuengine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

const fixtures = "../../../decode/testdata/"

func onBothKindsOfCard(t *testing.T, test func(t *testing.T, isReal bool)) {
	t.Helper()
	t.Run("made-up", func(t *testing.T) {
		new(gputest.Cards).Install(t)
		test(t, false)
	})
	t.Run("real", func(t *testing.T) {
		gputest.NeedCard(t)
		test(t, true)
	})
}

func configFor(t *testing.T, recipeName, pixels string, channels int) Config {
	t.Helper()
	recipe, err := decode.NewRecipe(recipeName)
	testkit.Check(t, err)
	recipe.Channels, recipe.Flip = channels, true
	options, err := decode.Options{Recipe: recipe, Pixels: pixels}.Complete()
	testkit.Check(t, err)
	return Config{Name: NVJPEG, Options: options, GPUs: []int{0}, CPUs: 2, TensorBytes: 4 * 3 * 224 * 224}
}

// tiny makes tensors of 4x4 bytes, in chunks of minChunk.
func tiny(t *testing.T) Config {
	t.Helper()
	c := configFor(t, "train", "uint8", 1)
	c.Options.Recipe.Width, c.Options.Recipe.Height, c.TensorBytes, c.FileBytes = 4, 4, 16, chunkFileBytes
	return c
}

func sourcesOf(t *testing.T, pattern string) (sources []decode.Source) {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if paths == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	for _, path := range paths {
		sources = append(sources, decode.Source{Data: testkit.Read(t, path)})
	}
	return sources
}

func levels(count int) (sources []decode.Source) {
	for i := range count {
		sources = append(sources, decode.Source{Data: testkit.JPEG(16, 8, byte(i))})
	}
	return sources
}

// decodeAll fills one batch twice, the first time in reverse, so that each slot has held another image. It holds the lock, if any, while it submits.
func decodeAll(t *testing.T, config Config, sources []decode.Source, submitting sync.Locker) ([]decode.Job, Counts) {
	t.Helper()
	e, err := Open(t.Context(), config)
	testkit.Check(t, err)
	defer func() { testkit.Check(t, e.Close()) }()
	places, err := e.NewBatch(len(sources))
	testkit.Check(t, err)
	w, err := e.NewWorker()
	testkit.Check(t, err)
	defer w.Close()
	jobs := make([]decode.Job, len(sources))
	var before Counts
	if submitting == nil {
		submitting = new(sync.Mutex)
	}
	for _, reversed := range []bool{true, false} {
		for i := range jobs {
			if jobs[i] = (decode.Job{Source: sources[i], Seed: uint64(i), Tensor: &decode.Tensor{}}); reversed {
				jobs[i].Source = sources[len(jobs)-1-i]
			}
		}
		var done sync.WaitGroup
		before = e.Counts()
		done.Add(1)
		submitting.Lock()
		w.Submit(jobs, func(i int) *Place { return &places[i] }, done.Done)
		submitting.Unlock()
		done.Wait()
	}
	for i, job := range jobs {
		if job.Err == nil {
			testkit.Check(t, e.Fetch(&places[i], job.Tensor))
		}
	}
	after := e.Counts()
	return jobs, Counts{OnGPU: after.OnGPU - before.OnGPU, OnCPU: after.OnCPU - before.OnCPU, FellBack: after.FellBack - before.FellBack}
}

// differences gives each image's mean distance from the CPU engine's, in levels of 255. The two must fail alike.
func differences(t *testing.T, options decode.Options, jobs []decode.Job) []float64 {
	t.Helper()
	cpu, err := decode.New(options)
	testkit.Check(t, err)
	defer cpu.Close()
	means := make([]float64, len(jobs))
	for n, job := range jobs {
		var want decode.Tensor
		if err := cpu.Decode(job.Source, job.Seed, &want); fmt.Sprint(err) != fmt.Sprint(job.Err) {
			t.Fatalf("image %d: error %v, but on the CPU %v", n, job.Err, err)
		} else if err != nil {
			continue
		}
		got, plane := job.Tensor, want.Height*want.Width
		if got.Channels != want.Channels || got.Height != want.Height || got.Width != want.Width {
			t.Fatalf("image %d is %dx%dx%d, want %dx%dx%d", n, got.Channels, got.Height, got.Width, want.Channels, want.Height, want.Width)
		}
		for i := range plane * want.Channels {
			distance := float64(got.Data[i]) - float64(want.Data[i])
			if options.Pixels == "float32" {
				distance = float64((got.Float32()[i] - want.Float32()[i]) * options.Recipe.Std[i/plane])
			}
			means[n] += math.Abs(distance) / float64(plane*want.Channels)
		}
	}
	return means
}

func TestPhotographsMatchTheCPUEngine(t *testing.T) {
	onBothKindsOfCard(t, func(t *testing.T, isReal bool) {
		t.Helper()
		photos := sourcesOf(t, testkit.Shared(t, "photos/*/*"))
		if !isReal {
			photos = photos[:3]
		}
		for _, c := range []Config{
			configFor(t, "train", "float32", 3), configFor(t, "val", "uint8", 3), configFor(t, "crop", "uint8", 1),
			configFor(t, "detect", "uint8", 3), configFor(t, "none", "float32", 3),
		} {
			jobs, counts := decodeAll(t, c, photos, nil)
			each, mean := differences(t, c.Options, jobs), 0.0
			for _, one := range each {
				mean += one / float64(len(each))
			}
			t.Logf("%s: a mean of %.2f levels, and %.2f in the worst image, %+v", c.Options.Recipe.Name, mean, slices.Max(each), counts)
			if !(mean <= 2) || slices.Max(each) > 4 || counts != (Counts{OnGPU: len(photos)}) {
				t.Errorf("%s is unlike the CPU engine", c.Options.Recipe.Name)
			}
		}
	})
}

func TestWhatTheGPUCannotTakeIsDecodedByACPUOrFailsAlone(t *testing.T) {
	onBothKindsOfCard(t, func(t *testing.T, _ bool) {
		t.Helper()
		photo := testkit.Read(t, fixtures+"waves.jpg")
		// A code length table that holds more codes than there can be.
		badTable := bytes.Clone(photo)
		badTable[bytes.Index(badTable, []byte{0xff, huffmanTables})+5] = 200
		plain := []decode.Source{{Data: photo}, {Data: testkit.JPEG(1, 1, 90)}, {Data: testkit.JPEG(3, 700, 9)}, {Data: testkit.JPEG(2001, 7, 200)}}
		others := slices.Concat(sourcesOf(t, fixtures+"formats/*.[^j]*"), sourcesOf(t, fixtures+"formats/cmyk.jpg"), sourcesOf(t, fixtures+"formats/progressive.jpg"),
			[]decode.Source{{Data: bytes.Repeat([]byte{1, 99, 250}, 35), Width: 7, Height: 5, Channels: 3}})
		broken := []decode.Source{{}, {Data: photo[:len(photo)/2]}, {Data: photo[:30]}, {Data: []byte("text")}, {Data: badTable}, {Data: testkit.JPEG(1100, 1000, 0)}}
		for _, c := range []Config{configFor(t, "train", "float32", 3), configFor(t, "none", "uint8", 1)} {
			c.Options.MaxPixels = 1e6
			jobs, counts := decodeAll(t, c, slices.Concat(broken, others, plain), nil)
			each := differences(t, c.Options, jobs)
			if counts != (Counts{OnGPU: len(plain), FellBack: len(others)}) || slices.Max(each[:len(broken)+len(others)]) != 0 || slices.Max(each) > 2 {
				t.Errorf("%s: %+v, differences %.2f", c.Options.Recipe.Name, counts, each)
			}
		}
	})
}

func TestEveryKindOfPlainJPEGIsDecodedOnTheGPU(t *testing.T) {
	onBothKindsOfCard(t, func(t *testing.T, _ bool) {
		t.Helper()
		// In grey, since decoders differ in how they enlarge the sharp colours of these.
		c, sources := configFor(t, "none", "uint8", 1), sourcesOf(t, fixtures+"formats/[4gr]*.jpg")
		jobs, counts := decodeAll(t, c, sources, nil)
		if each := differences(t, c.Options, jobs); counts.OnGPU != 5 || slices.Max(each) > 2 {
			t.Errorf("%+v, differences %.2f", counts, each)
		}
	})
}

func wantLevels(t *testing.T, jobs []decode.Job) {
	t.Helper()
	for i, job := range jobs {
		if job.Err != nil || bytes.Count(job.Tensor.Data, []byte{byte(i)}) != 16 {
			t.Fatalf("image %d: %v, %v", i, job.Tensor.Data, job.Err)
		}
	}
}

func TestRefusedImagesDoNotLoseTheirChunk(t *testing.T) {
	sources := levels(100)
	(&gputest.Cards{
		Unsupported: func(data []byte) bool { return bytes.Equal(data, sources[3].Data) },
		Before: func(_ int, chunk []gpu.Image) error {
			if slices.ContainsFunc(chunk, func(m gpu.Image) bool {
				return bytes.Equal(m.Data, sources[9].Data) || bytes.Equal(m.Data, sources[70].Data)
			}) {
				return gpu.ErrRefused
			}
			return nil
		},
	}).Install(t)
	jobs, counts := decodeAll(t, tiny(t), sources, nil)
	if wantLevels(t, jobs); counts != (Counts{OnGPU: 97, FellBack: 3}) {
		t.Errorf("%+v", counts)
	}
}

func TestHybridGivesTheCPUsWhatTheGPUHasNoRoomFor(t *testing.T) {
	var stuck sync.RWMutex
	(&gputest.Cards{Before: func(int, []gpu.Image) error {
		stuck.RLock()
		defer stuck.RUnlock()
		return nil
	}}).Install(t)
	c := tiny(t)
	c.Name = Hybrid
	if _, counts := decodeAll(t, c, levels(minChunk), nil); counts != (Counts{OnGPU: minChunk}) {
		t.Errorf("with room on the GPU: %+v", counts)
	}
	jobs, counts := decodeAll(t, c, levels(200), &stuck)
	if wantLevels(t, jobs); counts.OnGPU < minChunk || counts.OnGPU > (decodeLanes+1)*minChunk || counts.OnGPU+counts.OnCPU != 200 {
		t.Errorf("%+v", counts)
	}
}

func TestHybridWakesItsSpareWorkersForImagesThatFallBack(t *testing.T) {
	new(gputest.Cards).Install(t)
	c := tiny(t)
	c.Name, c.CPUs = Hybrid, feedingCPUs+3
	e, err := Open(t.Context(), c)
	testkit.Check(t, err)
	defer e.Close()
	places, err := e.NewBatch(2)
	testkit.Check(t, err)
	var workers [4]*Worker
	for i := range workers {
		workers[i], err = e.NewWorker()
		testkit.Check(t, err)
		defer workers[i].Close()
	}
	for _, w := range workers[:3] {
		w.AwaitTurn()
	}
	awake := make(chan struct{})
	go func() {
		workers[3].AwaitTurn()
		close(awake)
	}()
	wakes := func(slot int, source decode.Source, patience time.Duration) bool {
		workers[0].Submit([]decode.Job{{Source: source, Tensor: &decode.Tensor{}}}, func(int) *Place { return &places[slot] }, func() {})
		select {
		case <-awake:
			return true
		case <-time.After(patience):
			return false
		}
	}
	if wakes(0, levels(1)[0], 50*time.Millisecond) || !wakes(1, sourcesOf(t, fixtures+"formats/grey.png")[0], time.Minute) {
		t.Error("the fourth worker should wake for the PNG, and not before")
	}
}

func TestACPUTakesTheCropThatSavesItMost(t *testing.T) {
	q, size := newQueue(3), image.Pt(100, 100)
	var tasks []*task
	for _, crop := range []image.Rectangle{{Max: size}, image.Rect(0, 0, 30, 30), image.Rect(0, 70, 30, 100), image.Rect(0, 0, 100, 30)} {
		tasks = append(tasks, &task{cpuEffort: cpuEffort(crop, size)})
	}
	for _, one := range tasks[:3] {
		q.put(one)
	}
	if q.add(tasks[3]); q.takeEasiest() != tasks[1] || !slices.Equal(q.gather(nil), []*task{tasks[0], tasks[2], tasks[3]}) {
		t.Error("the CPU did not take the small crop at the top, or the GPU not the rest in order")
	}
}

func TestCUDACoresGetChunksThatTheyDecodeThemselves(t *testing.T) {
	for name, c := range map[string]struct {
		coresBatch, fileBytes int
		gap                   time.Duration
		want                  string
	}{
		"a hardware decoder":     {0, 1e5, 3 * time.Millisecond, "chunks of 3, 0 on a CPU"},
		"images that trickle in": {51, 1e5, 3 * time.Millisecond, "chunks of 51, 0 on a CPU"},
		"large files":            {51, 1.5e6, 0, "chunks of 51, 0 on a CPU"},
		"too slow to wait for":   {51, 1e5, 15 * time.Millisecond, "chunks of 17, 102 on a CPU"},
		"too large to hold":      {51, 2.9e6, 0, "chunks of 17, 102 on a CPU"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var first atomic.Int64
			(&gputest.Cards{CoresBatch: c.coresBatch, Before: func(_ int, chunk []gpu.Image) error {
				first.CompareAndSwap(0, int64(len(chunk)))
				return nil
			}}).Install(t)
			config := tiny(t)
			config.FileBytes = c.fileBytes
			counts := submitSlowly(t, config, levels(102), c.gap)
			if got := fmt.Sprintf("chunks of %d, %d on a CPU", first.Load(), counts.HuffmanOnCPU); got != c.want || counts.OnGPU != 102 {
				t.Errorf("%s: %s of %d, want %s", name, got, counts.OnGPU, c.want)
			}
		})
	}
}

func submitSlowly(t *testing.T, config Config, sources []decode.Source, gap time.Duration) Counts {
	t.Helper()
	e, err := Open(t.Context(), config)
	testkit.Check(t, err)
	places, err := e.NewBatch(len(sources))
	testkit.Check(t, err)
	w, err := e.NewWorker()
	testkit.Check(t, err)
	defer w.Close()
	for i, source := range sources {
		w.Submit([]decode.Job{{Source: source, Tensor: &decode.Tensor{}}}, func(int) *Place { return &places[i] }, func() {})
		time.Sleep(gap)
	}
	testkit.Check(t, e.Close())
	return e.Counts()
}

func TestABatchIsSpreadOverTheGPUs(t *testing.T) {
	var mu sync.Mutex
	images := map[int]int{}
	(&gputest.Cards{Before: func(id int, chunk []gpu.Image) error {
		mu.Lock()
		defer mu.Unlock()
		images[id] += len(chunk)
		return nil
	}}).Install(t)
	c := tiny(t)
	c.GPUs = []int{4, 1, 2}
	jobs, _ := decodeAll(t, c, levels(100), nil)
	if wantLevels(t, jobs); images[4] != 2*34 || images[1] != 2*33 || images[2] != 2*33 {
		t.Errorf("images by GPU: %v", images)
	}
}

func TestAFailingGPUIsNotTakenForABadImage(t *testing.T) {
	(&gputest.Cards{Before: func(int, []gpu.Image) error { return errors.New("it fell off the bus") }}).Install(t)
	jobs, counts := decodeAll(t, tiny(t), levels(40), nil)
	if testkit.WantError(t, jobs[39].Err, "GPU 0", "off the bus"); !errors.Is(jobs[0].Err, ErrGPU) || counts != (Counts{}) {
		t.Errorf("%v, %+v", jobs[0].Err, counts)
	}
}

func TestOneGPUThatDoesNotOpenClosesTheOthers(t *testing.T) {
	cards := new(gputest.Cards)
	cards.Install(t)
	open, c := gpu.OpenCard, tiny(t)
	gpu.OpenCard = func(ctx context.Context, id int, python string) (gpu.Card, error) {
		if id == 1 {
			return nil, errors.New("it is prohibited")
		}
		return open(ctx, id, python)
	}
	c.GPUs = []int{0, 1, 2}
	_, err := Open(t.Context(), c)
	if testkit.WantError(t, err, "engine nvjpeg cannot start", "prohibited"); cards.Open() != 0 || len(cards.Used()) != 2 {
		t.Errorf("of %v, %d are open", cards.Used(), cards.Open())
	}
}

func TestAWorkloadIsAChunkOfWhatTheGPUTakes(t *testing.T) {
	c, png := tiny(t), sourcesOf(t, fixtures+"formats/grey.png")
	w, err := NewWorkload(t.Context(), c.Options, "false", slices.Concat(png, levels(3)), 8000)
	testkit.Check(t, err)
	if w.ImagesPerSec != 6000 || w.Images != maxChunk || len(w.Files) != 3 || w.TensorBytes != 16*maxChunk || len(w.Table)%maxChunk != 0 ||
		w.PixelBytes < len(w.Table)+maxChunk*16*8*3 {
		t.Errorf("%v img/s in chunks of %d, %d files, %d and %d bytes", w.ImagesPerSec, w.Images, len(w.Files), w.PixelBytes, w.TensorBytes)
	}
	if w, err = NewWorkload(t.Context(), c.Options, "false", levels(30), 20); err != nil || w.HardwareImages != 3 || w.Images != gpu.OlderMinBatch {
		t.Errorf("a slow network's workload: %v", err)
	}
	_, err = NewWorkload(t.Context(), c.Options, "false", png, 100)
	testkit.WantError(t, err, "takes none")
}

func TestARealCardIsLeftAsItWasFound(t *testing.T) {
	gputest.NeedCard(t)
	reading := func() gpu.Device {
		m, err := gpu.Settled(t.Context(), gpu.Installed, gpu.Choice{IDs: []int{0}})
		testkit.Check(t, cmp.Or(err, m.NVMLErr))
		return m.Devices[0]
	}
	before, c := reading(), tiny(t)
	c.GPUs = []int{0, 0} // two contexts at once, as two cards would have
	jobs, _ := decodeAll(t, c, levels(200), nil)
	wantLevels(t, jobs)
	after := reading()
	t.Logf("%d bytes in use before, and %d after", *before.UsedBytes, *after.UsedBytes)
	if after.InUse() != "" || *after.UsedBytes > *before.UsedBytes+8<<20 {
		t.Errorf("the GPU %s", cmp.Or(after.InUse(), "holds more memory"))
	}
}

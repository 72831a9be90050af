package gpuengine

import (
	"image"
	"sync/atomic"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
)

const (
	// Larger images are rare, and would each take hundreds of megabytes of GPU memory.
	maxPixels = 1 << 26
	// One thread blends all the source pixels of an output pixel, so there must not be millions.
	maxShrink = 1 << 12
	// entropyShare is roughly the share of libjpeg's time that goes on Huffman decoding.
	entropyShare = 0.7
)

type route int

const (
	onGPU route = iota
	onCPU
	fellBack
	routes
)

// submission is the jobs of one call to Submit.
type submission struct {
	left atomic.Int32
	done func()
}

// task is a job on its way through a device.
type task struct {
	job   *decode.Job
	place *Place
	of    *submission
	route route
	image gpu.Image
	// cpuEffort is the share of the work on the whole image that a CPU would do.
	cpuEffort float64
	// pixels is what a CPU decoded.
	pixels *decode.Tensor
}

// Worker is one goroutine's way into an engine. It must be closed.
type Worker struct {
	engine  *Engine
	cpu     *decode.Decoder
	hasTurn bool
	// kept is the tasks for this CPU, which it decodes together.
	kept []*task
}

// NewWorker makes a worker.
func (e *Engine) NewWorker() (*Worker, error) {
	// Bytes are a quarter as much to upload, and the GPU normalises them.
	options := e.config.Options
	options.Pixels = "uint8"
	cpu, err := decode.New(options)
	return &Worker{engine: e, cpu: cpu}, err
}

// Close frees the worker. Its jobs go on without it.
func (w *Worker) Close() {
	w.endTurn()
	w.cpu.Close()
}

// AwaitTurn holds back the workers of engine hybrid that would crowd out the GPUs' lanes. Call it
// before taking on jobs. A worker keeps its turn until it meets an image that the GPU cannot take.
func (w *Worker) AwaitTurn() {
	if w.engine.config.Name == Hybrid && !w.hasTurn {
		w.engine.turns <- struct{}{}
		w.hasTurn = true
	}
}

func (w *Worker) endTurn() {
	if w.hasTurn {
		<-w.engine.turns
		w.hasTurn = false
	}
}

// Submit is decode.Decoder's, for one or more jobs, but gives each tensor only its shape, and writes its values to place(i).
func (w *Worker) Submit(jobs []decode.Job, place func(i int) *Place, done func()) {
	all := &submission{done: done}
	all.left.Store(int32(len(jobs)))
	w.engine.tasks.Add(len(jobs))
	for i := range jobs {
		w.dispatch(&task{job: &jobs[i], place: place(i), of: all})
	}
	w.decodeKept()
}

func (w *Worker) dispatch(t *task) {
	switch jpegs := t.place.device.jpegs; {
	case !w.planForGPU(t):
		w.endTurn() // the GPU gets less to do, and needs fewer CPUs kept for it
		w.keep(t, fellBack)
	case w.engine.config.Name == NVJPEG:
		jpegs.put(t)
	default:
		w.share(jpegs, t)
	}
}

// share gives the GPU all that it has room for, and a CPU the rest, which balances them without any setting.
func (w *Worker) share(jpegs *queue, t *task) {
	jpegs.add(t)
	select {
	case jpegs.tickets <- struct{}{}:
	default:
		w.keep(jpegs.takeEasiest(), onCPU)
	}
}

func (w *Worker) planForGPU(t *task) bool {
	source := t.job.Source
	if source.Width != 0 {
		return false
	}
	size, plain := plainJPEG(source.Data)
	if !plain || size.X*size.Y > maxPixels {
		return false
	}
	p, err := w.cpu.Plan(size, t.job.Seed)
	if err != nil {
		return false // the CPU says why
	}
	t.image, t.cpuEffort = mapped(source.Data, size, p), cpuEffort(p.Source, size)
	return t.image.X.Scale*t.image.Y.Scale <= maxShrink
}

// cpuEffort follows libjpeg, which reads the entropy code down to the foot of a crop, and does the rest only within it.
func cpuEffort(crop image.Rectangle, size image.Point) float64 {
	return entropyShare*float64(crop.Max.Y)/float64(size.Y) + (1-entropyShare)*float64(crop.Dx()*crop.Dy())/float64(size.X*size.Y)
}

func (w *Worker) keep(t *task, why route) {
	t.route = why
	w.kept = append(w.kept, t)
}

// decodeKept does the whole recipe on this CPU, and leaves the GPU only to normalise.
func (w *Worker) decodeKept() {
	jobs := make([]decode.Job, len(w.kept))
	for i, t := range w.kept {
		t.pixels = w.engine.buffers.Get().(*decode.Tensor)
		jobs[i] = decode.Job{Source: t.job.Source, Seed: t.job.Seed, Tensor: t.pixels}
	}
	w.cpu.Submit(jobs, func() {})
	for i, t := range w.kept {
		w.upload(t, &jobs[i])
	}
	clear(w.kept)
	w.kept = w.kept[:0]
}

// upload queues what a CPU decoded, or ends the task with its error.
func (w *Worker) upload(t *task, decoded *decode.Job) {
	t.job.GoTime, t.job.ResizeTime, t.job.MemoryWait = decoded.GoTime, decoded.ResizeTime, decoded.MemoryWait
	if decoded.Err != nil {
		w.engine.finish(t, decoded.Err)
		return
	}
	whole := image.Rect(0, 0, t.pixels.Width, t.pixels.Height)
	t.image = mapped(t.pixels.Data, whole.Max, decode.Plan{Source: whole, Resized: whole.Max, Keep: whole})
	t.place.device.uploads.put(t)
}

// mapped folds a plan's cut, resize and crop into one mapping a direction.
func mapped(data []byte, size image.Point, p decode.Plan) gpu.Image {
	axis := func(along func(image.Point) int32) gpu.Axis {
		scale := float64(along(p.Source.Size())) / float64(along(p.Resized))
		return gpu.Axis{
			Size: along(p.Keep.Size()), Min: along(p.Source.Min), Max: along(p.Source.Max),
			Offset: float32(float64(along(p.Source.Min)) + float64(along(p.Keep.Min))*scale), Scale: float32(scale),
		}
	}
	return gpu.Image{
		Data: data, Width: size.X, Height: size.Y, Flip: p.Flip,
		X: axis(func(at image.Point) int32 { return int32(at.X) }), Y: axis(func(at image.Point) int32 { return int32(at.Y) }),
	}
}

// rescue gives a CPU an image that nvJPEG refused, without holding up the lane.
func (e *Engine) rescue(t *task) {
	go func() {
		e.rescuing <- struct{}{}
		defer func() { <-e.rescuing }()
		w, err := e.NewWorker()
		if err != nil {
			e.finish(t, err)
			return
		}
		defer w.Close()
		w.keep(t, fellBack)
		w.decodeKept()
	}()
}

func (e *Engine) finish(t *task, err error) {
	defer e.tasks.Done()
	if t.job.Err = err; err == nil {
		e.routes[t.route].Add(1)
	}
	if t.pixels != nil {
		e.buffers.Put(t.pixels)
	}
	if t.of.left.Add(-1) == 0 {
		t.of.done()
	}
}

package gpuengine

import (
	"context"
	"errors"

	"github.com/iobound/iobound/decode"
	"github.com/iobound/iobound/internal/gpu"
)

const (
	// workloadFileBytes keeps a workload small enough to send to another program.
	workloadFileBytes = 16 << 20
	// chunksASecond is the fewest that let trials of a second show a rate.
	chunksASecond = 8
)

// Workload is an engine's work on one GPU while training takes its batches.
type Workload struct {
	gpu.ChunkPlan
	// HardwareImages is how many of the plan's images a hardware decoder takes at once. CUDA cores take them all.
	HardwareImages int `json:"hardware_images"`
	Lanes          int `json:"lanes"`
	// ImagesPerSec is the rate to keep up.
	ImagesPerSec float64 `json:"images_per_sec"`
}

// NewWorkload makes one from a sample of the data, for one GPU's demand. It leaves out what the CPUs would take.
func NewWorkload(ctx context.Context, options decode.Options, python string, sample []decode.Source, demand float64) (*Workload, error) {
	e := &Engine{config: Config{Options: options}}
	w, err := e.NewWorker()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	var images []gpu.Image
	var taken, fileBytes, tensorBytes int
	for i, source := range sample {
		t := &task{job: &decode.Job{Source: source, Seed: uint64(i)}}
		if !w.planForGPU(t) {
			continue
		}
		if taken++; fileBytes < workloadFileBytes {
			image := t.image
			images, fileBytes = append(images, image), fileBytes+len(image.Data)
			tensorBytes += e.tensorBytes(&decode.Tensor{Channels: options.Recipe.Channels, Height: int(image.Y.Size), Width: int(image.X.Size)})
		}
	}
	files, rate := len(images), demand*float64(taken)/float64(len(sample))
	if files == 0 {
		return nil, errors.New("nvJPEG takes none of the sampled images")
	}
	sizes := Config{FileBytes: fileBytes / files, TensorBytes: tensorBytes / files}
	onHardware := min(sizes.chunk(1), 1+int(rate/chunksASecond))
	// The library's version is not known here, so the larger batch is tried first.
	chunk := onHardware
	for _, minBatch := range []int{gpu.OlderMinBatch, gpu.RecentMinBatch} {
		if sizes.chunk(minBatch) >= minBatch {
			chunk = max(chunk, minBatch)
			break
		}
	}
	for len(images) < chunk {
		images = append(images, images[len(images)-files])
	}
	return &Workload{
		ChunkPlan: gpu.PlanChunk(ctx, python, e.format(), images[:chunk], files), HardwareImages: onHardware, Lanes: decodeLanes, ImagesPerSec: rate,
	}, nil
}

package gpu

import (
	"context"
	"slices"
	"unsafe"
)

// ChunkPlan is one call of Lane.Decode, written out so that another process can repeat it.
// Two processes take turns on a GPU, which holds its decoder to a few images a turn. So what decoding
// and training cost each other shows only within one process, which is also where a loader decodes.
type ChunkPlan struct {
	Libraries []string `json:"libraries"`
	Backends  []int32  `json:"backends"`
	Flags     int      `json:"flags"`
	Output    int      `json:"output"`

	// Files are taken in turn, one for each row of Table. A row starts with the offsets of its
	// pixels and of its tensor, in 64 bits each, and then the pixels' pitch in 32.
	Files       [][]byte `json:"files"`
	Images      int      `json:"images"`
	Table       []byte   `json:"table"`
	PixelBytes  int      `json:"pixel_bytes"`
	TensorBytes int      `json:"tensor_bytes"`

	PTX     string `json:"ptx"`
	Format  []byte `json:"format"`
	Blocks  int    `json:"blocks"`
	Threads int    `json:"threads"`
}

// PlanChunk takes images whose Data repeats after the first few, and gives each a tensor of its own.
func PlanChunk(ctx context.Context, python string, format Format, images []Image, files int) ChunkPlan {
	table, size := layOut(nil, images, 3, rowAlignment)
	r := ChunkPlan{
		Libraries: slices.Collect(nvjpegPaths(ctx, python)), Backends: backends, Flags: createFlags, Output: interleavedRGB,
		Images: len(images), PixelBytes: size, PTX: resizePTX, Format: bytesOf([]Format{format}), Blocks: blocksFor(table), Threads: blockThreads,
	}
	for i, image := range images {
		table[i].tensor = Address(r.TensorBytes)
		if r.TensorBytes += int(image.X.Size) * int(image.Y.Size) * int(format.Channels*(1+3*format.AsFloat)); i < files {
			r.Files = append(r.Files, image.Data)
		}
	}
	r.Table = bytesOf(table)
	return r
}

func bytesOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), len(values)*int(unsafe.Sizeof(values[0])))
}

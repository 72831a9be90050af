package loader

import (
	"context"
	"errors"
	"fmt"

	"github.com/iobound/iobound/internal/human"
)

var errEmptyShard = errors.New("it would hold no images")

// Shard is the part of a data set that one of count ranks reads, counting from 0. The shards share no
// image and leave none out. A shard uses the data set's open files, and so needs no closing.
//
// RecordIO is cut as MXNet cuts it. Tar files are dealt out whole, as by WebDataset, unless there are
// fewer than ranks. Every other format gives a rank each count-th image, as PyTorch's DistributedSampler does.
func (d *Dataset) Shard(ctx context.Context, index, count int) (*Dataset, error) {
	if index < 0 || index >= count {
		return nil, fmt.Errorf("there is no shard %d of %d: they count from 0", index, count)
	}
	shard := &Dataset{info: d.info, borrowed: true, readers: d.readers}
	var err error
	if shard.format, err = d.format.shard(ctx, turn{index, count}, &shard.info); errors.Is(err, errEmptyShard) {
		return nil, fmt.Errorf("%s: of its %s, shard %d of %d would get none; start fewer ranks, or give more data",
			listed(d.info.Paths), human.Count(d.info.Images, "image"), index, count)
	} else if err != nil {
		return nil, err
	}
	return shard, nil
}

// turn is one rank's place among all.
type turn struct{ index, count int }

// share is how many of some items, dealt out in turn, are this rank's.
func (t turn) share(items int) int { return (items - t.index + t.count - 1) / t.count }

// item is the place, among all, of the rank's item i.
func (t turn) item(i int) int { return t.index + i*t.count }

func dealt[T any](t turn, all []T) []T {
	own := make([]T, t.share(len(all)))
	for i := range own {
		own[i] = all[t.item(i)]
	}
	return own
}

// block is the rank's range, where all but the last have the same length, a multiple of some number.
func (t turn) block(total, multipleOf int64) (from, to int64) {
	step := roundUp((total+int64(t.count)-1)/int64(t.count), multipleOf)
	return min(total, int64(t.index)*step), min(total, int64(t.index+1)*step)
}

type dealtFiles struct {
	all  fileCatalogue
	turn turn
}

func (d dealtFiles) units() int                { return d.turn.share(d.all.units()) }
func (d dealtFiles) storedName(i int) string   { return d.all.storedName(d.turn.item(i)) }
func (d dealtFiles) path(i int) string         { return d.all.path(d.turn.item(i)) }
func (d dealtFiles) otherPaths(i int) []string { return d.all.otherPaths(d.turn.item(i)) }

func (d dealtFiles) appendLabel(label []float64, i int) []float64 {
	return d.all.appendLabel(label, d.turn.item(i))
}

func (f *imageFiles) shard(ctx context.Context, t turn, info *Info) (format, error) {
	own := &imageFiles{fileCatalogue: dealtFiles{f.fileCatalogue, t}, limits: f.limits, classOnly: f.classOnly, lost: f.lost}
	if info.Images = own.units(); info.Images == 0 {
		return nil, errEmptyShard
	} else if f.lost == nil {
		info.Bytes = own.measure(ctx, sizeSample)
	}
	return own, ctx.Err()
}

func (p *pixelIMDB) shard(_ context.Context, t turn, info *Info) (format, error) {
	own := *p
	own.imdb = new(*p.imdb)
	if own.chosen = dealt(t, p.chosen); len(own.chosen) == 0 {
		return nil, errEmptyShard
	}
	own.prepare(&own, info)
	return &own, nil
}

func (r *recordFiles) shard(ctx context.Context, t turn, info *Info) (format, error) {
	own := &recordFiles{parts: parts{newScanner: r.newScanner}, indexed: r.indexed, limits: r.limits}
	if !r.indexed {
		own.takeBytes(&r.parts, t)
		return own, own.divideShard(ctx, info)
	}
	first, end := t.block(int64(r.unitCount), 1)
	for _, f := range r.files {
		if from, to := max(0, int(first)-f.firstUnit), min(len(f.offsets), int(end)-f.firstUnit); from < to {
			piece := f.cut(f.offsets[from], f.offsets[to-1]+f.extent(to-1))
			piece.offsets = f.offsets[from:to]
			own.add(piece)
		}
	}
	if own.files == nil {
		return nil, errEmptyShard
	}
	own.divideByIndex(info)
	info.Bytes = own.bytes
	return own, nil
}

func (t *tarShards) shard(ctx context.Context, rank turn, info *Info) (format, error) {
	own := &tarShards{parts: parts{newScanner: t.newScanner}, streams: t.streams}
	switch {
	case len(t.files) >= rank.count:
		for _, f := range dealt(rank, t.files) {
			own.add(f.cut(f.from, f.to))
		}
	case t.streams:
		return nil, fmt.Errorf("%s: a compressed shard can only be read from its start, so %s cannot feed %d ranks; write more shards, or plain ones",
			listed(info.Paths), human.Count(len(t.files), "shard"), rank.count)
	default:
		own.takeBytes(&t.parts, rank)
	}
	if info.Shards = len(own.files); !t.streams {
		return own, own.divideShard(ctx, info)
	}
	c, err := own.estimateStreams(ctx, info)
	if err == nil && c.images == 0 {
		return nil, errEmptyShard
	}
	own.divideIntoFiles()
	info.Bytes = own.bytes
	return own, err
}

// cut is the same file, for the images that start in a range of its bytes.
func (f *part) cut(from, to int64) *part {
	return &part{path: f.path, packedFile: f.packedFile, size: f.size, compression: f.compression, from: from, to: to}
}

// takeBytes takes a rank's block of some files, which count as one run of bytes.
func (r *parts) takeBytes(all *parts, t turn) {
	from, to := t.block(all.bytes, recordAlignment)
	for _, f := range all.files {
		length := f.to - f.from
		// A file with a torn end must not shift the cuts in the next off the places where records start.
		if first, end := min(roundUp(max(from, 0), recordAlignment), length), min(roundUp(max(to, 0), recordAlignment), length); first < end {
			r.add(f.cut(f.from+first, f.from+end))
		}
		from, to = from-length, to-length
	}
}

func (r *parts) divideShard(ctx context.Context, info *Info) error {
	if r.files == nil {
		return errEmptyShard
	}
	if c, err := r.countImages(ctx, info); err != nil {
		return err
	} else if c.images == 0 {
		return errEmptyShard
	}
	r.divideIntoRanges(info.Images)
	info.Bytes = r.bytes
	return nil
}

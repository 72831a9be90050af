package dataloader

import (
	"context"
	"errors"
	"io"
	"iter"
	"math"
	"sync/atomic"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/loader"
)

// minStreams gives every worker shards of its own.
const minStreams = 4096

var errNoImage = errors.New("no record holds an image")

// span is the units from first up to, and not including, end.
type span struct{ first, end int }

// listSpans takes spans until they hold about as many images as are wanted.
func listSpans(ctx context.Context, data *loader.Dataset, order iter.Seq2[int, int], wanted int) ([]span, error) {
	units := wanted
	if info := data.Info(); info.Streams {
		units = max(minStreams, wanted*data.Units()/max(1, info.Images))
	}
	var spans []span
	for first, end := range order {
		spans = append(spans, span{first, end})
		units -= max(1, end-first)
		if units <= 0 || ctx.Err() != nil {
			break
		}
	}
	if len(spans) == 0 {
		return nil, errNoImage
	}
	return spans, ctx.Err()
}

// warmImages is how many images of each stream are in the page cache, or zero for no limit.
// A warm run must end each stream there, since it would read on to the disk.
func warmImages(r *result.Result, info loader.Info, spans []span) int {
	if !info.Streams || r.Storage == nil || r.Settings.Cache != "warm" || r.Storage.WarmShare >= 1 {
		return 0
	}
	streams := map[int]bool{}
	for _, s := range spans {
		for unit := s.first; unit < s.end; unit++ {
			streams[unit] = true
		}
	}
	return max(1, int(math.Round(r.Storage.WarmShare*float64(r.Dataset.Images)/float64(len(streams)))))
}

// playlist hands its spans to any number of feeds, and starts again at its end.
type playlist struct {
	data    *loader.Dataset
	options loader.ReadOptions
	spans   []span
	// limit, if set, is how many samples of each span are read.
	limit int
	taken atomic.Int64
}

func (p *playlist) take() span { return p.spans[(p.taken.Add(1)-1)%int64(len(p.spans))] }

// feed is one worker's endless run of samples.
type feed struct {
	list   *playlist
	reader *loader.Reader
	// left is how many more samples the current span may give.
	left int
}

// next reads a sample. An error concerns that sample alone.
func (f *feed) next(s *loader.Sample) error {
	for range len(f.list.spans) + 1 {
		if f.left == 0 {
			f.selectNext()
		}
		f.left--
		if err := f.reader.Next(s); !errors.Is(err, io.EOF) {
			return err
		}
		f.left = 0
	}
	return errNoImage
}

func (f *feed) selectNext() {
	s := f.list.take()
	f.reader.Select(s.first, s.end)
	f.left = math.MaxInt
	if f.list.limit > 0 {
		f.left = f.list.limit
	}
}

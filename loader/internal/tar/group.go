package tar

import (
	"errors"
	"maps"
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
)

// A sample with more than this is given out in parts, and a label is lost on the parts before it.
const (
	maxGroupMembers = 1024
	maxGroupBytes   = 32 << 20
)

// group holds one sample's images until its labels are known.
type group struct {
	key    string
	images []heldImage
	// taken counts the images that have been given out, and bytes the size of those after the first.
	taken int
	bytes int64
	// labels are the sample's, by their members' stems.
	labels map[string]label
}

type heldImage struct {
	place format.Place
	// data lies in buffer or, for the first image, in the caller's sample.
	data, buffer []byte
	err          error
}

// reset starts on another sample, with the same memory.
func (g *group) reset(key string) {
	g.key = key
	g.dropImages()
	clear(g.labels)
}

func (g *group) dropImages() {
	g.images = g.images[:0]
	g.taken = 0
	g.bytes = 0
}

func (g *group) hasImage() bool { return g.taken < len(g.images) }

func (g *group) isFull() bool {
	return g.bytes >= maxGroupBytes || len(g.images)+len(g.labels) >= maxGroupMembers
}

// addImage returns the place for an image, which is valid until the next call.
func (g *group) addImage(place format.Place, size int64) *heldImage {
	if len(g.images) > 0 {
		g.bytes += size
	}
	g.images = slices.Grow(g.images, 1)[:len(g.images)+1]
	image := &g.images[len(g.images)-1]
	*image = heldImage{place: place, buffer: image.buffer}
	return image
}

func (g *group) addLabel(name string, l label) {
	if g.labels == nil {
		g.labels = map[string]label{}
	}
	if before, known := g.labels[stem(name)]; known && !slices.Equal(before.values, l.values) {
		l = label{err: errSeveralLabels}
	}
	// Past this, they are labels without images.
	if len(g.labels) <= maxGroupMembers {
		g.labels[stem(name)] = l
	}
}

var errSeveralLabels = errors.New("its sample has several .cls members; keep one")

// take gives out the next image. The first must go to the sample that it was read into.
func (g *group) take(sample *format.Sample) error {
	image := &g.images[g.taken]
	sample.Place = image.place
	sample.Data = image.data
	if g.taken > 0 && image.err == nil {
		sample.Buffer = append(sample.Buffer[:0], image.data...)
		sample.Data = sample.Buffer
	}
	l := g.labelOf(image.place.Member)
	sample.Label = append(sample.Label[:0], l.values...)
	sample.LabelErr = l.err
	g.taken++
	if !g.hasImage() {
		g.endPart()
	}
	return image.err
}

// labelOf prefers 7.left.cls for 7.left.jpg, then 7.cls, then one such as 7.target.cls.
func (g *group) labelOf(name string) label {
	if l, own := g.labels[stem(name)]; own {
		return l
	}
	if l, shared := g.labels[g.key]; shared || len(g.labels) == 0 {
		return l
	}
	// Where labels are named after their images, another one's will not do.
	for _, image := range g.images {
		if _, own := g.labels[stem(image.place.Member)]; own {
			return label{}
		}
	}
	if len(g.labels) > 1 {
		return label{err: errSeveralLabels}
	}
	return slices.Collect(maps.Values(g.labels))[0]
}

// endPart forgets the images that were given out, and the labels that were theirs alone.
func (g *group) endPart() {
	for _, image := range g.images {
		if owner := stem(image.place.Member); owner != g.key {
			delete(g.labels, owner)
		}
	}
	g.dropImages()
}

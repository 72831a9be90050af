package tar

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/masks"
)

// A key with more than this is given out in parts, and a label is lost on the parts before it.
const (
	maxGroupMembers = 1024
	maxGroupBytes   = 1 << 30
	// maxManyBytes is the bound once there are manyImages.
	maxManyBytes = 32 << 20
)

// group holds the images of one key until their labels are known.
type group struct {
	// countsFiles makes each image a sample.
	countsFiles bool

	key    string
	images []heldImage
	// taken counts the images that have been given out, and bytes the size of those after the first.
	taken int
	bytes int64
	// apart is set once the key's images are known to be samples of their own.
	apart bool
	// labels are those in .cls members, and jsonLabels those in .json members, by their members' stems.
	labels, jsonLabels map[string]label
}

type heldImage struct {
	place format.Place
	// data lies in buffer, which is exchanged for the memory of the sample that takes it.
	data, buffer []byte
	err          error
}

// reset starts on another sample, with the same memory.
func (g *group) reset(key string) {
	g.key = key
	g.dropImages()
	g.apart = g.countsFiles
	clear(g.labels)
	clear(g.jsonLabels)
}

func (g *group) dropImages() {
	g.images = g.images[:0]
	g.taken = 0
	g.bytes = 0
}

func (g *group) hasImage() bool { return g.taken < len(g.images) }

func (g *group) isFull() bool {
	return g.bytes >= maxGroupBytes || g.bytes >= maxManyBytes && len(g.images) >= manyImages || len(g.images)+len(g.labels) >= maxGroupMembers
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

func (g *group) addJSONLabel(name string, l label) {
	if l.values == nil && l.err == nil || len(g.jsonLabels) > maxGroupMembers {
		return
	}
	if g.jsonLabels == nil {
		g.jsonLabels = map[string]label{}
	}
	g.jsonLabels[stem(name)] = l
}

var errSeveralLabels = errors.New("its sample has several members with a label; keep one")

// take gives out the next sample.
func (g *group) take(sample *format.Sample) error {
	if g.taken == 0 && !g.apart {
		g.apart = len(g.images) > 1 && g.holdsSeveralSamples()
	}
	images := g.images[g.taken:]
	if g.apart {
		images = images[:1]
	}
	first := g.firstOf(images)
	l := g.labelOf(images[first].place.Member)
	sample.Label = append(sample.Label[:0], l.values...)
	sample.LabelErr = l.err
	err := g.handOver(images, first, sample)
	g.taken += len(images)
	if !g.hasImage() {
		g.endPart()
	}
	return err
}

// holdsSeveralSamples tells cat.0.jpg, cat.1.jpg and so on from the views of one sample: they
// have labels of their own, or are many and share none.
func (g *group) holdsSeveralSamples() bool {
	labels := g.chosenLabels()
	_, shared := labels[g.key]
	if shared {
		return g.isFull()
	}
	return g.isFull() || len(g.images) >= manyImages || len(labels) > 1 && g.hasOwnLabels()
}

// firstOf returns the image that leads its sample: the first that is no mask or target.
func (g *group) firstOf(images []heldImage) int {
	if len(images) == 1 {
		return 0
	}
	return max(0, slices.IndexFunc(images, func(image heldImage) bool { return !g.roleOf(image).IsCompanion() }))
}

func (g *group) roleOf(image heldImage) masks.Role {
	return masks.RoleOf(strings.TrimPrefix(image.place.Member, g.key))
}

// handOver moves the images into the sample. If one of them failed, the sample is named after that.
func (g *group) handOver(images []heldImage, first int, sample *format.Sample) error {
	for i := range images {
		image := &images[i]
		switch {
		case image.err != nil:
			sample.Place = image.place
			sample.Data = nil
			return image.err
		case i == first:
			sample.Place = image.place
			sample.Data = image.data
			sample.Buffer, image.buffer = image.buffer, sample.Buffer
		default:
			other := sample.AddOther()
			other.Name = image.place.Member
			other.IsMask = g.roleOf(*image) == masks.Mask
			other.Data, image.buffer = image.data, other.Data
		}
	}
	return nil
}

// chosenLabels prefers .cls members to .json members.
func (g *group) chosenLabels() map[string]label {
	if len(g.labels) > 0 {
		return g.labels
	}
	return g.jsonLabels
}

// labelOf prefers 7.left.cls for 7.left.jpg, then 7.cls, then one such as 7.target.cls.
func (g *group) labelOf(name string) label {
	labels := g.chosenLabels()
	if l, own := labels[stem(name)]; own {
		return l
	}
	if l, shared := labels[g.key]; shared || len(labels) == 0 {
		return l
	}
	// Where labels are named after their images, another one's will not do.
	if g.apart && g.hasOwnLabels() {
		return label{}
	}
	if len(labels) > 1 {
		return label{err: errSeveralLabels}
	}
	return slices.Collect(maps.Values(labels))[0]
}

// hasOwnLabels reports whether a label is named after one of the images.
func (g *group) hasOwnLabels() bool {
	labels := g.chosenLabels()
	return slices.ContainsFunc(g.images, func(image heldImage) bool {
		_, own := labels[stem(image.place.Member)]
		return own
	})
}

// endPart forgets the images that were given out, and the labels that were theirs alone.
func (g *group) endPart() {
	for _, image := range g.images {
		if owner := stem(image.place.Member); owner != g.key {
			delete(g.labels, owner)
			delete(g.jsonLabels, owner)
		}
	}
	g.dropImages()
}

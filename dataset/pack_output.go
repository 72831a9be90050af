package dataset

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/dataset/internal/im2rec"
	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/dataset/internal/webdataset"
	"github.com/iobound/iobound/internal/codec"
)

// output is where packed samples go. Nothing has its name before Commit.
type output interface {
	write(record) error
	Commit(replace bool) error
	Discard()

	// These follow Commit.
	Paths() []string
	Size() int64
	warnings() []string
}

func (p *packPlan) createOutput() (output, error) {
	switch p.To {
	case toFolder:
		writer, err := imagefolder.Create(p.path)
		if p.keepsPaths {
			return pathsOutput{writer}, err
		}
		return newClassesOutput(writer, p), err
	case toTar:
		names, err := webdataset.ParseNames(p.path, p.limitsShards())
		if err != nil {
			return nil, err
		}
		writer, err := webdataset.Create(names, p.shardLimit())
		return &tarOutput{Writer: writer, parts: p.partNamer(), codecs: codecSet{}}, err
	}
	writer, err := im2rec.Create(p.path)
	return recordIOOutput{writer, p.path}, err
}

type recordIOOutput struct {
	*im2rec.Writer
	path string
}

func (o recordIOOutput) write(r record) error {
	if len(r.Others) > 0 {
		return fmt.Errorf("at %s %w", r.Name(), errSeveralImages)
	}
	return o.Write(im2rec.Record{ID: r.id, Name: r.StoredName(), Label: r.Label, Payload: r.Data})
}

func (o recordIOOutput) Paths() []string { return im2rec.Paths(o.path) }

func (recordIOOutput) warnings() []string { return nil }

// tarOutput writes 000000007.jpg, 000000007.mask.png and 000000007.cls.
type tarOutput struct {
	*webdataset.Writer
	parts  partNamer
	codecs codecSet
}

func (o *tarOutput) write(r record) error {
	key := o.parts.folder(r) + r.key()
	first := o.parts.first(r) + tarEnding(r.Data)
	members := []webdataset.Member{{Name: key + "." + first, Data: r.Data}}
	for i, part := range o.parts.others(r) {
		data := r.Others[i].Data
		name := strings.TrimPrefix(part+"."+tarEnding(data), ".")
		// Resizing may have given the first image this one's ending.
		if strings.EqualFold(name, first) {
			name = "other." + name
		}
		members = append(members, webdataset.Member{Name: key + "." + name, Data: data})
	}
	if isWhole(r.Label) {
		members = append(members, webdataset.Member{Name: key + ".cls", Data: strconv.AppendInt(nil, int64(r.Label[0]), 10)})
	}
	o.codecs.add(r.Data)
	return o.Write(members)
}

func tarEnding(image []byte) string { return strings.Replace(ending(image), "jpeg", "jpg", 1) }

func (o *tarOutput) warnings() []string { return o.codecs.warnings("JPEG", "PNG", "WebP") }

func ending(image []byte) string { return cmp.Or(strings.ToLower(codec.Sniff(image)), "img") }

// isWhole reports whether a label is one whole number, which is all that WebDataset decodes from a .cls.
func isWhole(label []float64) bool {
	return len(label) == 1 && label[0] == math.Trunc(label[0]) && math.Abs(label[0]) < maxExact
}

// codecSet has the codecs that were written.
type codecSet map[string]bool

func (s codecSet) add(image []byte) { s[codec.Sniff(image)] = true }

// warnings names the codecs other than those that every usual reader of the output looks for.
func (s codecSet) warnings(usual ...string) []string {
	rare := slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return slices.Contains(usual, name) })
	if len(rare) == 0 {
		return nil
	}
	return []string{"Some images are " + strings.Join(rare, " or ") + ", which timm and other loaders pass over. To make them JPEGs, add --quality 95."}
}

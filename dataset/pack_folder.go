package dataset

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/dataset/internal/imagefolder"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader"
)

// pathsOutput is a folder whose files keep their paths.
type pathsOutput struct{ *imagefolder.Writer }

func (o pathsOutput) write(r record) error {
	paths, err := otherPaths(r.Sample)
	if err != nil {
		return err
	}
	for i, other := range r.Others {
		if err := o.Write(paths[i], other.Data); err != nil {
			return err
		}
	}
	return o.Write(ownPath(r.Sample), r.Data)
}

// ownPath is an image's path below the data set's folder. An index may leave its ending out.
func ownPath(s *loader.Sample) string {
	name := s.StoredName()
	if codec.HasEnding(name) {
		return name
	}
	if file := s.Name(); filepath.Base(file) == filepath.Base(name)+filepath.Ext(file) {
		return name + filepath.Ext(file)
	}
	return name
}

// otherPaths are those of a sample's further images, below the same folder.
func otherPaths(s *loader.Sample) (paths []string, err error) {
	for _, other := range s.Others {
		root, rooted := strings.CutSuffix(filepath.Clean(s.Name()), filepath.Clean(ownPath(s)))
		relative, below := strings.CutPrefix(filepath.Clean(address.Restore(other.Name)), root)
		if !rooted || !below || !filepath.IsLocal(relative) {
			return nil, imagefolder.Outside(address.Restore(other.Name))
		}
		paths = append(paths, relative)
	}
	return paths, nil
}

func (o pathsOutput) Commit(bool) error { return o.Writer.Commit() }

func (pathsOutput) warnings() []string { return nil }

// classesOutput is a folder with a subfolder for each class. Where samples have several images, there is
// such a tree for each: images/cat/000000007.jpeg goes with mask/cat/000000007.png.
type classesOutput struct {
	*imagefolder.Writer
	classes *imagefolder.Classes
	parts   partNamer
	codecs  codecSet
	// tree is the folder of the first images, or empty if they are the only ones.
	tree string
}

const imagesTree = "images"

func newClassesOutput(writer *imagefolder.Writer, p *packPlan) *classesOutput {
	o := &classesOutput{Writer: writer, classes: imagefolder.NewClasses(p.source.ClassNames), parts: p.partNamer(), codecs: codecSet{}}
	if p.hasOthers {
		o.tree = imagesTree
	}
	return o
}

func (o *classesOutput) write(r record) error {
	// Opening a data set looks at only some of its samples.
	if len(r.Others) > 0 && o.tree == "" {
		o.tree = imagesTree
		if err := o.MoveInto(o.tree); err != nil {
			return err
		}
	}
	folder := o.parts.folder(r)
	if isClass(r.Label) {
		folder = o.classes.Folder(int(r.Label[0]))
	}
	stem := path.Join(folder, r.key()) + "."
	for i, tree := range o.parts.others(r) {
		tree = cmp.Or(tree, "mask")
		if strings.EqualFold(tree, imagesTree) {
			tree = "more_" + tree
		}
		data := r.Others[i].Data
		if err := o.Write(path.Join(tree, stem+ending(data)), data); err != nil {
			return err
		}
	}
	o.codecs.add(r.Data)
	return o.Write(path.Join(o.tree, stem+ending(r.Data)), r.Data)
}

func (o *classesOutput) Commit(bool) error {
	if list := o.classes.List(); list != nil {
		if err := o.Write(imagefolder.ListName, list); err != nil {
			return err
		}
	}
	return o.Writer.Commit()
}

func (o *classesOutput) warnings() []string {
	return append(o.classes.Warnings(), o.codecs.warnings("JPEG", "PNG")...)
}

// isClass reports whether a label can be a folder's name.
func isClass(label []float64) bool {
	return isWhole(label) && label[0] >= 0 && label[0] < imagefolder.MaxClasses
}

// topFolders finds out whether ImageFolder, which goes by the first folder of each path, would give an index's own labels.
type topFolders struct {
	// names are the index's for its classes, if it has any.
	names []string
	// folders has each label's.
	folders map[int]string
	// differ is set once the folders are known to mean something else, and unlabelled if a sample has no label.
	differ, unlabelled bool
}

func (t *topFolders) add(s *loader.Sample) {
	if len(s.Label) == 0 && s.LabelErr == nil {
		t.unlabelled = true
		return
	}
	top, _, inFolder := strings.Cut(filepath.Clean(s.StoredName()), "/")
	if t.differ || s.LabelErr != nil || !inFolder || !isClass(s.Label) {
		t.differ = true
		return
	}
	if t.folders == nil {
		t.folders = map[int]string{}
	}
	label := int(s.Label[0])
	t.differ = cmp.Or(t.folders[label], top) != top || label < len(t.names) && t.names[label] != top
	t.folders[label] = top
}

// giveTheLabels also holds if there are none.
func (t *topFolders) giveTheLabels() bool {
	if t.differ || t.unlabelled && len(t.folders) > 0 {
		return false
	}
	for label := range len(t.folders) {
		if t.folders[label] <= t.folders[label-1] {
			return false
		}
	}
	return true
}

package list

import (
	"cmp"
	"slices"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/index"
)

// boxes is what the tables with a row per box hold.
type boxes struct {
	count int
	// merged is set once an image had several rows. classes are then those of the boxes.
	merged  bool
	classes format.Classes
}

// hasRowPerBox reports whether the list has boxes, and names an image more than once.
func (l listFile) hasRowPerBox() bool {
	return l.CountBoxes(nil) > 0 && len(l.Images(nil)) < l.Names.Len()
}

// anyHasRowPerBox decides for all the lists, so that they are read alike.
func anyHasRowPerBox(r *format.Request, lists []listFile) bool {
	return !r.Options.CountsFiles() && slices.ContainsFunc(lists, listFile.hasRowPerBox)
}

// add counts the chosen rows' boxes. If rows are merged, it leaves the index one for each image, and no label, since a class is a box's.
func (b *boxes) add(l listFile, x *index.Index) {
	b.count += l.CountBoxes(x.Chosen)
	if !b.merged {
		return
	}
	for row := range l.Rows(x.Chosen) {
		b.classes.Add(l.Label(row))
	}
	x.Chosen = l.Images(x.Chosen)
	x.Label = nil
	x.CheckLabel = nil
}

func (b *boxes) describe(info *format.Info) {
	info.HasBoxes = b.count > 0
	if b.merged {
		info.Recipe = "detect"
		info.Understand("The table has a row per box, and the rows of an image are one sample. To count each row, add --samples files.")
	}
}

func (b *boxes) addTo(c *format.Contents) {
	c.Boxes = b.count
	c.Classes = cmp.Or(c.Classes, b.classes.Count())
}

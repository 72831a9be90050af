package imagelist

import (
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/imagefiles"
	"github.com/iobound/iobound/loader/internal/masks"
	"github.com/iobound/iobound/loader/internal/nametable"
)

// otherColumn has further images of the rows' samples.
type otherColumn struct {
	at     int
	isMask bool
}

// findOthers takes the columns of images that are headed, or else named, as masks are, and Hugging Face's
// *_file_name. Any other may be the same image again, as in a table with a name and a path.
func (l *layout) findOthers(rows []row) {
	for at := range min(len(rows[0].fields), maxColumns) {
		if at == rows[0].nameAt || !most(rows, func(r row) bool { return codec.HasEnding(r.cell(at)) && r.cell(at) != r.name() }) && !l.isMaskColumn(at, rows) {
			continue
		}
		role := masks.None
		if at < len(l.header) {
			role = masks.RoleOf(l.header[at])
		} else if !masks.RoleOf(rows[0].name()).IsCompanion() {
			role = masks.RoleOf(rows[0].cell(at))
		}
		if role.IsCompanion() || at < len(l.header) && strings.HasSuffix(l.header[at], "_file_name") {
			l.otherColumns = append(l.otherColumns, otherColumn{at: at, isMask: role == masks.Mask})
			l.warning = ""
		}
	}
}

// isMaskColumn allows for masks that have their images' names, in another folder.
func (l *layout) isMaskColumn(at int, rows []row) bool {
	return at < len(l.header) && masks.RoleOf(l.header[at]) == masks.Mask && most(rows, func(r row) bool { return codec.HasEnding(r.cell(at)) })
}

func (l *layout) othersIn(r row) []imagefiles.Other {
	var others []imagefiles.Other
	for _, column := range l.otherColumns {
		if name := r.cell(column.at); !isBlank(name) {
			others = append(others, imagefiles.Other{Path: name, IsMask: column.isMask})
		}
	}
	return others
}

// addOthers records the next row's further images.
func (r *reader) addOthers(others []imagefiles.Other) error {
	for _, other := range others {
		// The table checks a name's length, and counts its memory.
		if err := new(nametable.Table).AddWithin(other.Path, r.budget); err != nil {
			return err
		}
	}
	r.Others.Add(others)
	return nil
}

package loader

// Extent is where stored images lie, so that another program can read them.
type Extent struct {
	Path string
	// Length is zero if the file is one image. Otherwise it is a RecordIO file, and the images
	// are in the records that start within Length bytes from Offset.
	Offset, Length int64
}

// Extents gives those of the units from first up to, and not including, end. A data set that is InMemory has none.
func (d *Dataset) Extents(first, end int) []Extent {
	return d.format.extents(max(first, 0), min(end, d.Units()))
}

func (f *imageFiles) extents(first, end int) (extents []Extent) {
	for i := first; i < end; i++ {
		extents = append(extents, Extent{Path: f.path(i)})
	}
	return extents
}

func (r *recordFiles) extents(first, end int) (extents []Extent) {
	for first < end {
		f, fileEnd := r.locate(first)
		i, units := first-f.firstUnit, 1
		if r.indexed {
			// An index may skip records, so only the one at its offset is meant.
			extents = append(extents, Extent{Path: f.path, Offset: f.offsets[i], Length: 1})
		} else {
			units = min(end, fileEnd) - first
			extents = append(extents, Extent{Path: f.path, Offset: int64(i) * r.unitBytes, Length: int64(units) * r.unitBytes})
		}
		first += units
	}
	return extents
}

func (p *pixelIMDB) extents(int, int) []Extent { return nil }

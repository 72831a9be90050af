// Package fastjpeg decodes crops of ordinary JPEGs, several at once, to the same pixels as libjpeg-turbo.
//
// Most of a JPEG's cost is Huffman decoding, in which each symbol waits for the one before. So this package
// interleaves the symbols of several files in a loop without branches, gets a symbol and its value from one look-up,
// and passes over the blocks outside the crop several symbols at a time.
//
// It gives no errors. It refuses whatever is unusual or damaged, and the caller gives that file to libjpeg.
package fastjpeg

// Decoder holds one goroutine's buffers.
type Decoder struct {
	machine *machine
	tasks   [Lanes]*task
	// active counts the lanes in use, which are the first ones.
	active  int
	builder tableBuilder
}

// NewDecoder returns a decoder.
func NewDecoder() *Decoder {
	d := &Decoder{machine: new(machine)}
	d.machine.states = *allStates()
	for i := range d.tasks {
		d.tasks[i] = new(task)
	}
	return d
}

// Decode starts the crops in their order, and is quickest if those of the most effort come first. It calls finish once
// for each, with a picture that is valid during the call, or with nil if the file is one for libjpeg.
func (d *Decoder) Decode(crops []*Crop, finish func(index int, p *Picture)) {
	for index, crop := range crops {
		i := d.active
		if i == Lanes {
			i = d.finishOne(finish)
		}
		d.active = max(d.active, i+1)
		d.tasks[i].index = index
		if d.tasks[i].start(&d.machine.lanes[i], crop, &d.builder) == refused {
			finish(index, nil)
			d.retire(i)
		}
	}
	for d.active > 0 {
		d.retire(d.finishOne(finish))
	}
}

// IsFlawless reports true only for a file that libjpeg reads to its end without a warning.
func (d *Decoder) IsFlawless(data []byte) (flawless bool) {
	if h, ok := Parse(data); ok {
		d.Decode([]*Crop{new(h.check())}, func(_ int, p *Picture) { flawless = p != nil })
	}
	return flawless
}

// finishOne runs the lanes until a crop has its outcome, and returns the lane that is then free.
func (d *Decoder) finishOne(finish func(int, *Picture)) int {
	for {
		i := d.machine.run(d.active)
		t, l := d.tasks[i], &d.machine.lanes[i]
		switch t.resume(l) {
		case running:
			continue
		case decoded:
			finish(t.index, &t.picture)
		case refused:
			clear(l.output[:skippedAt])
			finish(t.index, nil)
		}
		return i
	}
}

// retire takes a free lane out of use, and moves the last one into its place.
func (d *Decoder) retire(i int) {
	d.tasks[i].scan = scanReader{} // the file's bytes are the caller's again
	d.active--
	last := d.active
	if i == last {
		return
	}
	lanes := &d.machine.lanes
	lanes[i] = lanes[last]
	clear(lanes[last].output[:skippedAt])
	d.tasks[i], d.tasks[last] = d.tasks[last], d.tasks[i]
	d.tasks[last].built = [2]builtTables{}
}

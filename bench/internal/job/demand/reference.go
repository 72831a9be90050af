package demand

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/internal/job/pytorch"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/rates"
)

// referenceJSON lists what the probe measured, on one GPU of each kind. benchmarks/reference.py writes it.
//
//go:embed reference.json
var referenceJSON []byte

func references() (table []result.Demand, err error) {
	err = json.Unmarshal(referenceJSON, &table)
	return table, err
}

// ofCard keeps the entries of the user's kind of card or, if there are none, of the table's first.
func (r Request) ofCard(table []result.Demand) []result.Demand {
	card := table[0].GPU
	if ids := r.Machine.Chosen(r.GPUs); len(ids) > 0 && ids[0] < r.Machine.Visible {
		own := r.Machine.Devices[ids[0]].Name
		if slices.ContainsFunc(table, func(entry result.Demand) bool { return entry.GPU == own }) {
			card = own
		}
	}
	return slices.DeleteFunc(table, func(entry result.Demand) bool { return entry.GPU != card })
}

// similarPixels is the ratio of areas within which a larger image's rate is taken as it is.
const similarPixels = 1.5

func pixels(size [2]int) float64 { return float64(size[0]) * float64(size[1]) }

// atSize gives one network's rate at an image size, from its entries. Holding the supply of one
// size against the demand of another would give a wrong verdict. A step's time follows the pixels
// until images are so small that launching kernels takes longer, so a rate is scaled up only as
// far as a smaller entry allows.
func atSize(entries []result.Demand, size [2]int) result.Demand {
	slices.SortFunc(entries, func(a, b result.Demand) int { return cmp.Compare(pixels(a.ImageSize), pixels(b.ImageSize)) })
	i := 0
	for i < len(entries)-1 && pixels(entries[i].ImageSize) < pixels(size) {
		i++
	}
	d, factor := entries[i], pixels(entries[i].ImageSize)/pixels(size)
	d.Basis = "reference"
	switch {
	case factor == 1:
		return d
	case factor > 1 && i == 0:
		d.LowerBound = factor > similarPixels
		return d
	case factor > 1:
		// Where both entries are held back by launching, either may have come out the slower.
		factor = min(factor, max(1, entries[i-1].ImagesPerSec/d.ImagesPerSec))
	}
	d.Rate = rates.Scaled(d.Rate, factor)
	d.Basis, d.ImageSize = "derived", size
	return d
}

// fromReference fills d from the table's entries for its network.
func (r Request) fromReference(d *result.Demand, why *pytorch.Refusal) (warnings []string, err error) {
	table, err := references()
	if err != nil {
		return nil, err
	}
	wanted := *d
	var entries []result.Demand
	var known []string
	for _, entry := range r.ofCard(table) {
		if known = append(known, entry.Network); entry.Network == wanted.Network {
			entries = append(entries, entry)
		}
	}
	if entries == nil {
		return nil, fmt.Errorf("the demand of %q cannot be measured, because %w, and the reference table lacks it; "+
			"it has %s. %s", wanted.Network, why, strings.Join(slices.Compact(known), ", "), r.cure(why))
	}
	*d = atSize(entries, wanted.ImageSize)
	d.Source, d.NetworkDefaulted, d.GPUs = "reference", wanted.NetworkDefaulted, max(1, len(r.Machine.Chosen(r.GPUs)))
	d.Rate = rates.Scaled(d.Rate, float64(d.GPUs))

	warnings = []string{fmt.Sprintf("Demand is a reference figure, not your GPU's: %s. %s", why, r.cure(why))}
	if d.Basis == "derived" {
		warnings = append(warnings, "The reference figure was measured at another image size, and scaled by the number of pixels.")
	}
	var unlike []string
	if d.ImageSize != wanted.ImageSize {
		unlike = append(unlike, fmt.Sprintf("%dx%d images, not %dx%d", d.ImageSize[0], d.ImageSize[1], wanted.ImageSize[0], wanted.ImageSize[1]))
	}
	if r.TotalBatch != 0 && r.TotalBatch != d.BatchPerGPU*d.GPUs {
		unlike = append(unlike, fmt.Sprintf("a batch of %d, not %d", d.BatchPerGPU*d.GPUs, r.TotalBatch))
	}
	if r.Precision != "" && r.Precision != d.Precision {
		unlike = append(unlike, fmt.Sprintf("%s, not %s", d.Precision, r.Precision))
	}
	if r.Compile {
		unlike = append(unlike, "eager mode, not --compile")
	}
	if unlike != nil {
		warnings = append(warnings, "The reference figure is for "+strings.Join(unlike, "; ")+".")
	}
	return warnings, nil
}

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

const (
	shownLabels = 12
	// shownOddities is for each kind. A whole data set may have one.
	shownOddities = 10
)

// table is rows of a name and a value. One without a value is left out.
type table struct{ strings.Builder }

func (t *table) row(name, value string) {
	if value != "" {
		fmt.Fprintf(t, "%-8s %s\n", name, human.Plain(value))
	}
}

func (t *table) count(name string, n int, suffix string) {
	if n > 0 {
		t.row(name, human.Number(n)+suffix)
	}
}

func counted(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, name+" "+human.Number(counts[name]))
	}
	return strings.Join(parts, ", ")
}

func (n *inspection) print(w io.Writer) error {
	var t table
	c, set := &n.Contents, ""
	if c.Set != "" {
		set = " in set " + c.Set
	}
	t.row("kind", c.Kind+": "+c.Layout)
	if c.ImagesPerSample > 1 {
		t.count("samples", c.Images, fmt.Sprintf(" of %.3g images%s", c.ImagesPerSample, set))
	} else {
		t.count("images", c.Images, set)
	}
	t.row("read as", c.Understood)
	t.row("sets", counted(c.Sets))
	t.count("classes", c.Classes, "")
	t.count("boxes", c.Boxes, "")
	t.count("skipped", c.Skipped, " hidden, system or other files")
	if c.BytesEstimated {
		t.row("bytes", "about "+human.Bytes(c.Bytes))
	} else if c.Bytes > 0 {
		t.row("bytes", human.Bytes(c.Bytes))
	}
	t.profile(n.Profile, c.Images)
	if e := n.Experiment; e != nil {
		t.row("scales", fmt.Sprintf("short side %d, long side at most %d", e.Scale[0], e.Scale[1]))
		t.row("batch", human.Count(e.BatchPerGPU, "image")+" per GPU")
		t.row("gpus", e.GPUs)
	}
	t.row("root", c.Root)
	t.row("first", entryLine(c.First))
	t.row("last", entryLine(c.Last))
	if n.Verification != nil {
		t.row("decoded", fmt.Sprintf("%s, and %s bad", human.Number(n.Decoded), human.Number(len(n.Bad))))
		for _, bad := range n.Bad {
			t.row("bad", bad.Name+": "+bad.Reason)
		}
		t.oddities(n.Oddities)
	}
	for _, warning := range c.Warnings {
		t.row("Warning:", warning)
	}
	return writeFitted(w, t.String(), len("Warning: "))
}

func (t *table) profile(p *result.Profile, images int) {
	if p == nil {
		return
	}
	among := ""
	if p.Sampled != images {
		among = " (among " + human.Count(p.Sampled, "image") + ", as are the sizes)"
	}
	t.row("codecs", counted(p.Codecs)+among)
	t.row("width", human.Spread(p.Width, human.Number[int]))
	t.row("height", human.Spread(p.Height, human.Number[int]))
	t.row("size", human.Spread(p.Bytes, func(n int) string { return human.Bytes(int64(n)) }))
}

func (t *table) oddities(all []result.Failure) {
	kinds := map[string]int{}
	for _, odd := range all {
		kind, _, _ := strings.Cut(odd.Reason, ":")
		if kinds[kind]++; kinds[kind] <= shownOddities {
			t.row("odd", odd.Name+": "+odd.Reason)
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t.count("odd", kinds[kind]-shownOddities, " more of the kind "+kind+"; --json lists all")
	}
}

func entryLine(e loader.Entry) string {
	if e.Name == "" {
		e.Name = "(no name)"
	}
	if len(e.Label) == 0 {
		return e.Name
	}
	line := e.Name + ", label"
	for _, value := range e.Label[:min(len(e.Label), shownLabels)] {
		line += " " + strconv.FormatFloat(value, 'g', 8, 64)
	}
	if len(e.Label) > shownLabels {
		line += fmt.Sprintf(" and %d more", len(e.Label)-shownLabels)
	}
	return line
}

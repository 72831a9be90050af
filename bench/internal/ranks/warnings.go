package ranks

import (
	"regexp"
	"slices"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// particulars are what differs between ranks that give the same warning: figures, and an example.
var particulars = regexp.MustCompile(`, such as .*|\d[\d.]*(,\d+)*|s\b`)

// mergeWarnings gives each kind once, with the ranks that it is from unless all said just the same.
func mergeWarnings(each []*result.Result) []string {
	type warning struct {
		rank int
		text string
	}
	var all []warning
	for rank, r := range each {
		for _, text := range r.Warnings {
			all = append(all, warning{rank, text})
		}
	}
	merged := []string{}
	for _, alike := range groupBy(all, func(w warning) string { return particulars.ReplaceAllString(w.text, "") }) {
		first := alike[0]
		var same, similar []int
		for _, w := range alike {
			if w.text == first.text {
				same = append(same, w.rank)
			} else if w.rank != first.rank {
				similar = append(similar, w.rank)
			}
		}
		from := "On " + human.Ranks(same)
		if similar != nil {
			from += " (and likewise " + human.Ranks(slices.Compact(similar)) + ")"
		}
		if len(same) < len(each) {
			first.text = from + ": " + first.text
		}
		merged = append(merged, first.text)
	}
	return merged
}

package pathspec

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// maxPaths is several times the shards of the largest public data sets.
const maxPaths = 1 << 20

var (
	braces      = regexp.MustCompile(`\{([^{}]*(?:,|\.\.)[^{}]*)\}`)
	numberRange = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})$`)
)

// expandBraces expands {000..127} and {a,b}.
func expandBraces(pattern string) ([]string, error) {
	matches := braces.FindAllStringSubmatchIndex(pattern, -1)
	var groups [][]string
	total := 1
	for _, at := range matches {
		choices := braceChoices(pattern[at[2]:at[3]], maxPaths/total)
		if choices == nil {
			return nil, fmt.Errorf("its braces must hold a rising range or a list, of at most %d files in all, as in {000..127} or {a,b}", maxPaths)
		}
		groups = append(groups, choices)
		total *= len(choices)
	}
	names := []string{""}
	done := 0
	for i, at := range matches {
		var longer []string
		for _, name := range names {
			for _, choice := range groups[i] {
				longer = append(longer, name+pattern[done:at[0]]+choice)
			}
		}
		names = longer
		done = at[1]
	}
	for i := range names {
		names[i] += pattern[done:]
	}
	return names, nil
}

// braceChoices returns nil for a body that is malformed, or that has more choices than most.
func braceChoices(body string, most int) []string {
	if ends := numberRange.FindStringSubmatch(body); ends != nil {
		return rangeChoices(ends[1], ends[2], most)
	}
	choices := strings.Split(body, ",")
	if len(choices) < 2 || len(choices) > most {
		return nil
	}
	return choices
}

func rangeChoices(from, to string, most int) []string {
	// numberRange matches only what fits an int.
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	if last-first >= most {
		return nil
	}
	width := 0
	if isZeroPadded(from) || isZeroPadded(to) {
		width = max(len(from), len(to))
	}
	var choices []string
	for n := first; n <= last; n++ {
		choices = append(choices, fmt.Sprintf("%0*d", width, n))
	}
	return choices
}

func isZeroPadded(number string) bool { return len(number) > 1 && number[0] == '0' }

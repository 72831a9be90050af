package pathspec

import (
	"errors"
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

// expansion is the names that a pattern with {000..127} or {a,b} stands for. Each is made on demand.
type expansion struct {
	groups []group
	// suffix is the text after the last group.
	suffix string
	count  int
}

// group is one pair of braces, with the text before it.
type group struct {
	prefix string
	count  int
	choice func(i int) string
}

func parseBraces(pattern string) (expansion, error) {
	if braces.MatchString(braces.ReplaceAllLiteralString(pattern, "")) {
		return expansion{}, errors.New("it has braces within braces; write them side by side, or give several paths")
	}
	e := expansion{count: 1}
	done := 0
	for _, at := range braces.FindAllStringSubmatchIndex(pattern, -1) {
		g := parseGroup(pattern[at[2]:at[3]])
		if g.count < 1 || g.count > maxPaths/e.count {
			return expansion{}, fmt.Errorf("its braces must hold a rising range or a list, of at most %d files in total, as in {000..127} or {a,b}", maxPaths)
		}
		g.prefix = pattern[done:at[0]]
		e.groups = append(e.groups, g)
		e.count *= g.count
		done = at[1]
	}
	e.suffix = pattern[done:]
	return e, nil
}

// name returns name i, in a shell's order: the last group changes fastest.
func (e expansion) name(i int) string {
	var name strings.Builder
	step := e.count
	for _, g := range e.groups {
		step /= g.count
		name.WriteString(g.prefix)
		name.WriteString(g.choice(i / step % g.count))
	}
	return name.String() + e.suffix
}

// parseGroup gives a count below 1 for a body that is malformed.
func parseGroup(body string) group {
	if ends := numberRange.FindStringSubmatch(body); ends != nil {
		return rangeGroup(ends[1], ends[2])
	}
	choices := strings.Split(body, ",")
	if len(choices) < 2 {
		return group{}
	}
	return group{count: len(choices), choice: func(i int) string { return choices[i] }}
}

func rangeGroup(from, to string) group {
	// numberRange matches only what fits an int.
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(to)
	width := 0
	if isZeroPadded(from) || isZeroPadded(to) {
		width = max(len(from), len(to))
	}
	return group{count: last - first + 1, choice: func(i int) string { return fmt.Sprintf("%0*d", width, first+i) }}
}

func isZeroPadded(number string) bool { return len(number) > 1 && number[0] == '0' }

package loader

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/codec"
)

// maxPaths is several times the shards of the largest public data sets.
const maxPaths = 1 << 20

var (
	braces      = regexp.MustCompile(`\{([^{}]*(?:,|\.\.)[^{}]*)\}`)
	numberRange = regexp.MustCompile(`^(\d{1,18})\.\.(\d{1,18})$`)
	address     = regexp.MustCompile(`^(pipe:|[a-z][a-z0-9]*://)`)
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// splitPaths parts what MXNet joins with ";" and WebDataset with "::".
func splitPaths(paths []string) (split []string) {
	for _, path := range paths {
		if exists(path) {
			split = append(split, path)
			continue
		}
		split = slices.AppendSeq(split, strings.FieldsFuncSeq(strings.ReplaceAll(path, "::", ";"), func(r rune) bool { return r == ';' }))
	}
	return split
}

// expand does what a shell would have done to paths from a config file, or in quotes.
func expand(patterns []string) (paths []string, err error) {
	for _, pattern := range patterns {
		switch {
		case exists(pattern):
			paths = append(paths, pattern)
			continue
		case address.MatchString(pattern):
			return nil, fmt.Errorf("%s: iobound reads files; mount the bucket, or copy some shards to where training reads them", pattern)
		}
		names, err := expandBraces(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pattern, err)
		}
		for _, name := range names {
			matches := []string{name}
			if strings.ContainsAny(name, "*?[") && !exists(name) {
				if matches = glob(name); len(matches) == 0 {
					return nil, fmt.Errorf("%s: no such file or folder, and none that matches it; check the path", name)
				}
			}
			paths = append(paths, matches...)
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("no data set was given")
	}
	return paths, nil
}

func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern) // a malformed one matches nothing
	return slices.DeleteFunc(matches, func(path string) bool { return codec.IsClutter(filepath.Base(path)) })
}

// expandBraces expands {000..127} and {a,b}.
func expandBraces(pattern string) ([]string, error) {
	var groups [][]string
	total, places := 1, braces.FindAllStringSubmatchIndex(pattern, -1)
	for _, at := range places {
		choices := braceChoices(pattern[at[2]:at[3]], maxPaths/total)
		if choices == nil {
			return nil, fmt.Errorf("its braces must hold a rising range or a list, of at most %d files in all, as in {000..127} or {a,b}", maxPaths)
		}
		groups, total = append(groups, choices), total*len(choices)
	}
	names, done := []string{""}, 0
	for i, at := range places {
		var longer []string
		for _, name := range names {
			for _, choice := range groups[i] {
				longer = append(longer, name+pattern[done:at[0]]+choice)
			}
		}
		names, done = longer, at[1]
	}
	for i := range names {
		names[i] += pattern[done:]
	}
	return names, nil
}

func braceChoices(body string, most int) (choices []string) {
	ends := numberRange.FindStringSubmatch(body)
	if ends == nil {
		if choices = strings.Split(body, ","); len(choices) < 2 || len(choices) > most {
			return nil
		}
		return choices
	}
	first, _ := strconv.Atoi(ends[1])
	last, _ := strconv.Atoi(ends[2])
	width := 0
	if len(ends[1]) > 1 && ends[1][0] == '0' || len(ends[2]) > 1 && ends[2][0] == '0' {
		width = max(len(ends[1]), len(ends[2]))
	}
	for n := first; n <= last && last-first < most; n++ {
		choices = append(choices, fmt.Sprintf("%0*d", width, n))
	}
	return choices
}

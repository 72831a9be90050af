// Package pathspec expands the ways to name many files at once: joined paths, braces and globs.
package pathspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// maxRepeats leaves room for a shard that is named several times to give it more weight.
	maxRepeats = 64
	// shownPattern is how many characters of a bad pattern an error quotes.
	shownPattern = 300
)

// otherSource fits what WebDataset and fsspec can read. Of that, a store takes only what address.Is accepts.
var otherSource = regexp.MustCompile(`^(?i)(pipe:|[a-z][a-z0-9+]*://)`)

// Split separates the paths that MXNet joins with ";" and WebDataset with "::". It leaves URLs whole.
func Split(ctx context.Context, s store.Store, paths []string) []string {
	var split []string
	for _, path := range paths {
		if otherSource.MatchString(path) || store.Exists(ctx, s, path) {
			split = append(split, path)
			continue
		}
		joined := strings.ReplaceAll(path, "::", ";")
		split = append(split, strings.FieldsFunc(joined, func(r rune) bool { return r == ';' })...)
	}
	return split
}

// Expand does what a shell would have done to paths from a config file, or in quotes.
func Expand(ctx context.Context, s store.Store, patterns []string) ([]string, error) {
	var paths []string
	for _, pattern := range patterns {
		matches, err := expandOne(ctx, s, pattern)
		if err != nil {
			return nil, err
		}
		paths = append(paths, matches...)
	}
	if len(paths) == 0 {
		return nil, errors.New("no data set was given")
	}
	return paths, nil
}

func expandOne(ctx context.Context, s store.Store, pattern string) ([]string, error) {
	if store.Exists(ctx, s, pattern) {
		return []string{pattern}, nil
	}
	if otherSource.MatchString(pattern) && !address.Is(pattern) {
		return nil, fmt.Errorf("%s: iobound reads files, s3:// and http(s)://; give one of those, with AWS_ENDPOINT_URL for a service that speaks S3, or mount the bucket",
			address.RedactWords([]string{pattern})[0])
	}
	names, err := parseBraces(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", human.Clip(pattern, shownPattern), err)
	}
	return findAll(ctx, s, names)
}

// findAll looks for a few names at a time, so that a range of files that are not there costs little.
func findAll(ctx context.Context, s store.Store, names expansion) ([]string, error) {
	var paths []string
	repeats := map[string]int{}
	for first := 0; first < names.count; first += s.Traits().InFlight {
		matches := make([][]string, min(s.Traits().InFlight, names.count-first))
		failures := make([]error, len(matches))
		err := store.Parallel(ctx, s, len(matches), func(i int) {
			matches[i], failures[i] = find(ctx, s, names.name(first+i))
		})
		if err := cmp.Or(err, cmp.Or(failures...)); err != nil {
			return nil, err
		}
		for _, path := range slices.Concat(matches...) {
			clean := filepath.Clean(path)
			repeats[clean]++
			if repeats[clean] > maxRepeats {
				return nil, fmt.Errorf("%s: the braces name it more than %d times; name it once", path, maxRepeats)
			}
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// find returns the path if something is there, or else the paths that it matches as a glob.
func find(ctx context.Context, s store.Store, path string) ([]string, error) {
	_, err := s.Stat(ctx, path)
	switch {
	case err == nil:
		return []string{path}, nil
	case strings.ContainsAny(path, "*?["):
		if matches := Glob(ctx, s, path); len(matches) > 0 {
			return matches, nil
		}
		if errors.Is(err, fs.ErrPermission) && address.Is(path) {
			return nil, err
		}
		return nil, fmt.Errorf("%s: no such file or folder, and none that matches it; check the path", path)
	case errors.Is(err, fs.ErrNotExist) && address.Is(path) && strings.HasPrefix(path, "http") && filepath.Ext(path) == "":
		return nil, fmt.Errorf("%s: no such file, and a folder on an HTTP server cannot be listed; name its files, as in train-{000..127}.tar, or give an index", path)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: no such file or folder; check the path", path)
	}
	return nil, err
}

// Glob returns the paths that match a shell pattern, without clutter such as ._a.tar.
func Glob(ctx context.Context, s store.Store, pattern string) []string {
	return slices.DeleteFunc(s.Glob(ctx, pattern), func(path string) bool { return codec.IsClutter(filepath.Base(path)) })
}

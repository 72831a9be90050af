// Package pathspec expands the ways to name many files at once: joined paths, braces and globs.
package pathspec

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/store"
)

var address = regexp.MustCompile(`^(pipe:|[a-z][a-z0-9]*://)`)

// Split separates the paths that MXNet joins with ";" and WebDataset with "::".
func Split(ctx context.Context, s store.Store, paths []string) []string {
	var split []string
	for _, path := range paths {
		if store.Exists(ctx, s, path) {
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
	if address.MatchString(pattern) {
		return nil, fmt.Errorf("%s: iobound reads files; mount the bucket, or copy some shards to where training reads them", pattern)
	}
	names, err := expandBraces(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	var paths []string
	for _, name := range names {
		if !strings.ContainsAny(name, "*?[") || store.Exists(ctx, s, name) {
			paths = append(paths, name)
			continue
		}
		matches := Glob(ctx, s, name)
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s: no such file or folder, and none that matches it; check the path", name)
		}
		paths = append(paths, matches...)
	}
	return paths, nil
}

// Glob returns the paths that match a shell pattern, without clutter such as ._a.tar.
func Glob(ctx context.Context, s store.Store, pattern string) []string {
	return slices.DeleteFunc(s.Glob(ctx, pattern), func(path string) bool { return codec.IsClutter(filepath.Base(path)) })
}

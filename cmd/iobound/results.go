package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/reports"
)

const resultName = "result.json"

// resultPath also takes the folder that a run wrote.
func resultPath(path string) string {
	if stat, err := os.Stat(path); err == nil && stat.IsDir() {
		return filepath.Join(path, resultName)
	}
	return path
}

func readResult(path string) (*result.Result, error) {
	file, err := os.Open(resultPath(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w; give a result that iobound run wrote, with --out or --save-baseline", path, errors.Unwrap(err))
	}
	defer file.Close()
	// PowerShell saves the output of --json as UTF-16, or with a byte order mark.
	r, err := result.Read(textfile.NewReader(file))
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		err = fmt.Errorf("%w, at byte %d", err, syntax.Offset)
	}
	switch {
	case errors.Unwrap(err) != nil:
		return nil, fmt.Errorf("%s: %w; give the whole file, as iobound run wrote it", path, err)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func readResults(paths []string) (all reports.Comparison, err error) {
	for _, path := range paths {
		r, err := readResult(path)
		if err != nil {
			return nil, err
		}
		all = append(all, reports.Named{Name: path, Result: r})
	}
	return all, nil
}

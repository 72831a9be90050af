package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/reports"
)

var formatNames = []string{"markdown", "junit", "benchstat", "github-action-benchmark", "bencher"}

// formats are the outputs for other programs. One without a file replaces the summary on standard output.
type formats []format

type format struct{ name, file string }

func (f *formats) add(flags *pflag.FlagSet) {
	flags.Var(&parsed{kind: "NAME[=FILE]", store: func(text string) error {
		name, file, toFile := strings.Cut(text, "=")
		switch {
		case !slices.Contains(formatNames, name):
			return fmt.Errorf("use one of %s", strings.Join(formatNames, ", "))
		case toFile && file == "":
			return errors.New("its file's name is empty; give one, or leave the = out")
		case file == "-":
			file = ""
		}
		if file == "" && f.printed() != "" {
			return fmt.Errorf("%s has standard output already; add =FILE", f.printed())
		}
		*f = append(*f, format{name, file})
		return nil
	}}, "format", "print, or also write, "+strings.Join(formatNames, ", ")+"; may be repeated")
}

// printed is the name of the one that goes to standard output, if any.
func (f formats) printed() string {
	if i := slices.IndexFunc(f, func(one format) bool { return one.file == "" }); i >= 0 {
		return f[i].name
	}
	return ""
}

// check finds out beforehand whether they can be written.
func (f formats) check(json, guarded bool) error {
	for _, one := range f {
		stat, missing := os.Stat(one.file)
		switch {
		case one.name == "junit" && !guarded:
			return errors.New("--format junit lists a guard's findings; use it with iobound check, or with run --baseline, --min-rate or --min-headroom")
		case one.file == "" && json:
			return fmt.Errorf("--json and --format %s both want standard output; give --format %[1]s=FILE", one.name)
		case one.file == "" || isStream(one.file):
			continue
		case missing == nil && stat.IsDir() || strings.HasSuffix(one.file, "/"):
			return fmt.Errorf("--format %s=%s: it is a folder; give a file's name", one.name, one.file)
		}
		if err := checkWritable(filepath.Dir(one.file)); err != nil {
			return fmt.Errorf("--format %s=%s: %w; give a place that can be written", one.name, one.file, err)
		}
	}
	return nil
}

// outputs are those with a file.
func (f formats) outputs() (all []overwrite.Output) {
	for _, one := range f {
		if one.file != "" {
			all = append(all, overwrite.Output{Flag: "--format " + one.name + "=" + one.file, Path: one.file, Appends: isStream(one.file)})
		}
	}
	return all
}

// isStream reports whether a path is for a pipe or a device, which must not be replaced by a file.
func isStream(path string) bool {
	stat, err := os.Stat(path)
	return err == nil && !stat.IsDir() && (!stat.Mode().IsRegular() || strings.HasPrefix(path, "/dev/std") || strings.Contains(resolve(filepath.Dir(path)), "/fd/"))
}

// write prints the summary, or what replaces it, and returns the files that it wrote.
func (f formats) write(stdout io.Writer, r *result.Result, summary func(io.Writer) error) (written []string, err error) {
	for _, one := range f {
		draw := func(w io.Writer) error { return reports.CI(w, one.name, r) }
		if one.file == "" {
			summary = draw
			continue
		}
		write := writeWhole
		if isStream(one.file) {
			write = writeStream
		}
		if failure := write(one.file, draw); failure != nil {
			err = errors.Join(err, fmt.Errorf("writing %s: %w", one.file, failure))
		} else {
			written = append(written, one.file)
		}
	}
	return written, errors.Join(err, summary(stdout))
}

func writeStream(path string, write func(io.Writer) error) error {
	stream, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(write(closable{stream}), stream.Close())
}

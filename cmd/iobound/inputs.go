package main

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
	"unicode"

	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/loader"
)

// What an input is called when an output would replace it.
const (
	aResult    = "a result that is read"
	aDataFile  = "a file of the data set"
	aLog       = "a log that is read"
	aNamedFile = "a file that your command names"
)

// keepInputs checks the outputs against all that the command line names.
func (f *runFlags) keepInputs(planned overwrite.Outputs) error {
	s, m := f.settings, f.mxnet
	return cmp.Or(
		// A run that passes may update its own baseline.
		planned.Except(f.guard.saveFlag()).Keep(aResult, resultPath(f.guard.baselinePath)),
		planned.Keep(aDataFile, s.Paths...),
		planned.Keep(aDataFile, m.trainIndex, m.val, m.valIndex),
		planned.Keep(aLog, s.GPU.Log, s.Loader.Log),
		planned.Keep(aNamedFile, namedFiles(s.Job.Command)...),
		planned.Keep(aNamedFile, namedFiles([]string{s.Python, s.GPU.Command, s.Loader.Command, f.guard.BaselineCommand})...),
	)
}

// keepData checks them against the files that only opening the data set reveals.
func keepData(ctx context.Context, planned overwrite.Outputs, data *loader.Dataset) error {
	if err := planned.KeepData(ctx, aDataFile, data); err != nil {
		return err
	}
	for _, path := range data.Info().Paths {
		if err := planned.KeepFolder("a file in the data's folder", path); err != nil {
			return err
		}
	}
	return nil
}

// keepResults checks the outputs of a verb that reads only results.
func keepResults(outputs []overwrite.Output, results []string) error {
	planned, err := overwrite.Plan(outputs...)
	for _, path := range results {
		err = cmp.Or(err, planned.Keep(aResult, resultPath(path)))
	}
	return err
}

// namedFiles are the paths that a command's arguments may stand for: its program, script, module and settings.
// An argument may be a shell line. A guess that is no file does no harm.
func namedFiles(args []string) (paths []string) {
	isQuote := func(r rune) bool { return r == '"' || r == '\'' }
	endsWord := func(r rune) bool { return isQuote(r) || unicode.IsSpace(r) || strings.ContainsRune("=,;&|<>()`", r) }
	for _, arg := range args {
		_, value, _ := strings.Cut(arg, "=")
		paths = append(paths, arg, value)
		paths = append(paths, strings.FieldsFunc(arg, isQuote)...)
		for word := range strings.FieldsFuncSeq(arg, endsWord) {
			program, _ := exec.LookPath(word) // empty if it is none
			paths = append(paths, word, program, strings.ReplaceAll(word, ".", "/")+".py")
		}
	}
	return paths
}

package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/overwrite"
	"github.com/iobound/iobound/reports"
)

const (
	defaultOut  = "iobound-out"
	pictureName = "report.png"
	pageName    = "report.html"
)

// drawPicture takes longer than a brief run, so most tests replace it.
var drawPicture = reports.PNG

// outputs are the files of a run. Each appears whole or not at all.
type outputs struct {
	// folder is empty if there are no reports, or if they go to a temporary one.
	folder    string
	temporary bool
	dumpPath  string
	dump      *renameio.PendingFile
	// planned are all of the run's files. clash is set if one of them belongs to the data set.
	planned overwrite.Outputs
	clash   error
}

// prepareOutputs finds out before measuring whether the files can be written, and reads any baseline.
func prepareOutputs(f *runFlags) (*outputs, error) {
	o := &outputs{folder: f.out, dumpPath: f.dump}
	if scratch := f.settings.Scratch; scratch != "" {
		if _, err := os.Stat(scratch); err != nil || checkWritable(scratch) != nil {
			return nil, fmt.Errorf("--scratch %s is not a folder that can be written; give one on the data's own file system", scratch)
		}
	}
	switch {
	case f.out != "":
		if err := checkWritable(f.out); err != nil {
			return nil, fmt.Errorf("--out %s: %w; give a folder that can be written", f.out, err)
		}
	case f.settings.TestIO:
	case !f.canUseDefaultOut():
		o.temporary = true
	default:
		o.folder = defaultOut
	}
	// This also keeps "--dump train.rec", with the file's name forgotten, from replacing the data.
	if f.dump != "" && !strings.HasSuffix(f.dump, ".npy") {
		return nil, fmt.Errorf("--dump %s: give a file name that ends in .npy", f.dump)
	}
	if f.leads() {
		if err := cmp.Or(f.prepareGuard(), o.plan(f)); err != nil {
			return nil, err
		}
	}
	if f.dump == "" {
		return o, nil
	}
	err := os.MkdirAll(filepath.Dir(f.dump), 0o777)
	if err == nil {
		o.dump, err = createPending(f.dump)
	}
	if err != nil {
		return nil, fmt.Errorf("--dump %s: %w; give a place that can be written", f.dump, err)
	}
	return o, nil
}

// plan fails if one of the run's files would replace another, or an input.
func (o *outputs) plan(f *runFlags) (err error) {
	var all []overwrite.Output
	if o.folder != "" {
		all = folderOutputs(o.folder, runFiles(nil))
	}
	if g := &f.guard; g.savePath != "" {
		all = append(all, overwrite.Output{Flag: g.saveFlag(), Path: g.savePath, Routine: true})
	}
	if f.dump != "" {
		all = append(all, overwrite.Output{Flag: "--dump " + f.dump, Path: f.dump})
	}
	if o.planned, err = overwrite.Plan(append(all, f.formats.outputs()...)...); err != nil {
		return err
	}
	return f.keepInputs(o.planned)
}

func folderOutputs(folder string, files []outputFile) (all []overwrite.Output) {
	for _, file := range files {
		all = append(all, overwrite.Output{Flag: "--out " + folder, Path: filepath.Join(folder, file.name), Routine: true})
	}
	return all
}

func (f *runFlags) canUseDefaultOut() bool {
	return !workingInData(f.settings.Paths, f.settings.Data.Root) && checkWritable(defaultOut) == nil
}

// checkWritable reports whether files could be put in a folder, without making it.
func checkWritable(folder string) error {
	stat, err := os.Stat(folder)
	switch parent := filepath.Dir(filepath.Clean(folder)); {
	case errors.Is(err, os.ErrNotExist) && parent != folder:
		return checkWritable(parent)
	case err != nil:
		return err
	case !stat.IsDir():
		return fmt.Errorf("%s is not a folder", folder)
	}
	return unix.Access(folder, unix.W_OK|unix.X_OK)
}

// workingInData reports whether the working folder is within a data folder or holds a data
// file. Nothing is written there unasked: report.png would become one of the images.
func workingInData(paths []string, root string) bool {
	here := resolve(".")
	local := slices.DeleteFunc(append([]string{root}, paths...), address.Is)
	for path := range strings.SplitSeq(strings.Join(local, ";"), ";") {
		stat, err := os.Stat(path)
		if pattern := strings.IndexAny(path, "*?[{"); err != nil && pattern >= 0 {
			path = filepath.Dir(path[:pattern] + "_")
			stat, err = os.Stat(path)
		}
		if err != nil {
			continue
		}
		if stat.IsDir() && strings.HasPrefix(here, resolve(path)) || !stat.IsDir() && here == resolve(filepath.Dir(path)) {
			return true
		}
	}
	return false
}

// resolve gives a folder's real path, ending in a slash.
func resolve(folder string) string {
	return strings.TrimSuffix(host.ActualPath(folder), "/") + "/"
}

func createPending(path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666))
}

// save writes the files, and returns the paths of those it wrote.
func (o *outputs) save(r *result.Result) (written []string, err error) {
	if o.dump != nil {
		if err := o.dump.CloseAtomicallyReplace(); err != nil {
			return nil, fmt.Errorf("writing %s: %w", o.dumpPath, err)
		}
		written = append(written, o.dumpPath)
	}
	if o.temporary {
		if o.folder, err = os.MkdirTemp("", defaultOut+"-"); err != nil {
			return written, fmt.Errorf("no place for the report: %w; give one with --out", err)
		}
	}
	if o.folder == "" {
		return written, nil
	}
	more, err := writeFiles(o.folder, runFiles(r))
	return append(written, more...), err
}

func runFiles(r *result.Result) []outputFile {
	return append([]outputFile{{resultName, r.Write}}, reportFiles(r)...)
}

func reportFiles(r *result.Result) []outputFile {
	return []outputFile{
		{pictureName, func(w io.Writer) error { return drawPicture(w, r) }},
		{pageName, func(w io.Writer) error { return reports.HTML(w, r) }},
	}
}

type outputFile struct {
	name  string
	write func(io.Writer) error
}

func writeFiles(folder string, files []outputFile) (written []string, err error) {
	for _, file := range files {
		path := filepath.Join(folder, file.name)
		if err := writeWhole(path, file.write); err != nil {
			return written, fmt.Errorf("writing %s: %w", path, err)
		}
		written = append(written, path)
	}
	return written, nil
}

// takePage returns the page among the files of a run, if there is one, and those that do not lie beside it in every report.
func takePage(written []string) (page string, others []string) {
	for _, path := range written {
		switch filepath.Base(path) {
		case pageName:
			page = path
		case pictureName, resultName:
		default:
			others = append(others, path)
		}
	}
	if page == "" {
		return "", written
	}
	return page, others
}

func tellWritten(stderr io.Writer, paths []string) {
	if len(paths) > 0 {
		tell(stderr, "wrote "+strings.Join(paths, ", "))
	}
}

func writeWhole(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := createPending(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.CloseAtomicallyReplace()
	}
	return cmp.Or(err, file.Cleanup())
}

// discard removes a dump that was not saved.
func (o *outputs) discard() {
	if o.dump != nil {
		_ = o.dump.Cleanup() // at worst a hidden temporary file stays
	}
}

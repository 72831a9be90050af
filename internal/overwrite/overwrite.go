// Package overwrite keeps a command from replacing a file that it reads, and from writing one file twice.
// It compares files and not their names, so links and other spellings of a path make no difference.
package overwrite

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/internal/host"
)

// maxLinks ends a cycle of symbolic links.
const maxLinks = 40

// Output is a file that a command will write.
type Output struct {
	// Flag is what asked for it, as it was typed.
	Flag string
	Path string
	// Appends is set for a pipe or a descriptor, which several outputs may share.
	Appends bool
	// Routine is set where finding the file of an earlier run is normal, even in a data folder.
	Routine bool
}

type target struct {
	Output
	// place is the real path, and file is nil if no regular file is there yet.
	place string
	file  fs.FileInfo
}

// Outputs are all the files that one command will write.
type Outputs []target

// Plan fails if two of the outputs are one file, or if one is a URL.
func Plan(outputs ...Output) (Outputs, error) {
	var all Outputs
	for _, output := range outputs {
		if err := RefuseURLs(output.Path); err != nil {
			return nil, err
		}
		t := newTarget(output)
		for _, other := range all {
			if t.collides(other) {
				return nil, fmt.Errorf("%s would replace %s, which is written for %s; give it a file of its own", t.Flag, other.Path, other.Flag)
			}
		}
		all = append(all, t)
	}
	return all, nil
}

// RefuseURLs is for places to write to. As a path, a URL would become a folder named "s3:".
func RefuseURLs(paths ...string) error {
	for _, path := range paths {
		if address.Is(path) {
			return fmt.Errorf("%s: iobound only reads from object storage; write to a disk, and upload that", address.Parse(path))
		}
	}
	return nil
}

func newTarget(output Output) target {
	t := target{Output: output, place: realPath(output.Path)}
	// The path may lead through a folder that is yet to be made.
	for _, path := range []string{t.place, output.Path} {
		if stat, err := os.Stat(path); err == nil && stat.Mode().IsRegular() {
			t.file = stat
		}
	}
	return t
}

func (t target) collides(other target) bool {
	if t.Appends && other.Appends {
		return false
	}
	return t.same(other) || isBelow(t.place, other.place) || isBelow(other.place, t.place)
}

func (t target) same(other target) bool {
	return t.place == other.place || os.SameFile(t.file, other.file)
}

// Same reports whether two paths lead to one file, which need not be there yet.
func Same(a, b string) bool { return newTarget(Output{Path: a}).same(newTarget(Output{Path: b})) }

// Keep fails if an output would replace one of the inputs. role says what they are, such as "a result".
// A path that leads to no file is passed over.
func (o Outputs) Keep(role string, inputs ...string) error {
	existing := o.where(func(t target) bool { return t.file != nil })
	if len(existing) == 0 {
		return nil
	}
	for _, input := range inputs {
		stat, err := os.Stat(input)
		if err != nil {
			continue
		}
		for _, t := range existing {
			if os.SameFile(stat, t.file) {
				return t.refusal(role, input)
			}
		}
	}
	return nil
}

func (t target) refusal(role, input string) error {
	return fmt.Errorf("%s would replace %s (%s); give it another place", t.Flag, role, input)
}

// Except leaves out the output of a flag, for an input that it updates on purpose.
func (o Outputs) Except(flag string) Outputs {
	return o.where(func(t target) bool { return t.Flag != flag })
}

func (o Outputs) where(wanted func(target) bool) (some Outputs) {
	for _, t := range o {
		if wanted(t) {
			some = append(some, t)
		}
	}
	return some
}

// realPath is the absolute path without links, also where its end does not exist yet.
func realPath(path string) string {
	actual := "/"
	if !filepath.IsAbs(path) {
		actual = host.ActualPath(".")
	}
	// The path is not cleaned first, since ".." after a link leads to the parent of its target.
	names := strings.Split(path, "/")
	for links := 0; len(names) > 0; {
		next := filepath.Join(actual, names[0])
		names = names[1:]
		to, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			actual = next
			continue
		}
		links++
		if filepath.IsAbs(to) {
			actual = "/"
		}
		names = append(strings.Split(to, "/"), names...)
	}
	return actual
}

func isBelow(path, folder string) bool {
	return strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

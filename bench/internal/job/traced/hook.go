// Package traced measures the user's own training job from inside. It starts the job with the hook of
// python/iobound/trace in its Python, and tells that what to feed the job, and for how many steps.
package traced

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/iobound/iobound/python"
)

// maxFolderLength leaves room for the sockets that Python makes below the folder, whose paths hold 107 bytes.
const maxFolderLength = 60

// plainPath can stand in PYTHONPATH and in a shell's pattern.
var plainPath = regexp.MustCompile(`^/[\w@%+=,./ -]*$`)

// hook is the folder that iobound shares with a job: the hook's code, its log of events, and what the job writes.
type hook string

func newHook() (hook, error) {
	parent := os.TempDir()
	if len(parent)+len("/iobound-4294967295") > maxFolderLength || !plainPath.MatchString(parent) {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "iobound-")
	if err == nil {
		if err = hook(folder).write(); err != nil {
			hook(folder).remove()
		}
	}
	if err != nil {
		return "", fmt.Errorf("no room for the job's hook: %w; set TMPDIR to a folder that can be written", err)
	}
	return hook(folder), nil
}

func (h hook) path(name string) string { return filepath.Join(string(h), name) }

func (h hook) write() error {
	sources, err := fs.Sub(python.Sources, "iobound")
	if err != nil {
		return err
	}
	// Under these names, neither hides a package that the job has installed.
	if err := os.CopyFS(h.path("_iobound"), sources); err != nil {
		return err
	}
	if err := os.Rename(h.path("_iobound/trace"), h.path("_iobound_trace")); err != nil {
		return err
	}
	if err := os.Rename(h.path("_iobound_trace/sitecustomize.py"), h.path("sitecustomize.py")); err != nil {
		return err
	}
	if err := os.Mkdir(h.path("tmp"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(h.path("events"), nil, 0o600)
}

// environment is for a mode of the hook: "measure", "loader" or "observe".
func (h hook) environment(mode string) []string {
	path := string(h)
	if own := os.Getenv("PYTHONPATH"); own != "" {
		path += ":" + own
	}
	env := []string{"PYTHONPATH=" + path, "IOBOUND_TRACE=" + mode}
	if mode != "observe" {
		// Its uploader is a program of its own, which the hook cannot keep from saving.
		env = append(env, "WANDB_MODE=disabled")
	}
	return env
}

// leftovers are the patterns of all that a killed job leaves behind.
func (h hook) leftovers() []string {
	return []string{string(h), "/dev/shm/sem." + filepath.Base(string(h)) + "-*"}
}

func (h hook) remove() {
	for _, pattern := range h.leftovers() {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			_ = os.RemoveAll(path) // at worst it stays in the temporary folder
		}
	}
}

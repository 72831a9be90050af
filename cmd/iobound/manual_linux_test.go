package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
)

const mostManualWords = 12000

// manual returns the README and the pages of docs, by their paths.
func manual(t *testing.T) (paths []string, pages map[string]string) {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	testkit.Check(t, err)
	paths = append([]string{"../../README.md"}, paths...)
	pages = map[string]string{}
	for _, path := range paths {
		pages[path] = string(testkit.Read(t, path))
	}
	return paths, pages
}

func TestTheManualIsShortAndItsLinksLeadSomewhere(t *testing.T) {
	paths, pages := manual(t)
	words := 0
	for _, path := range paths {
		words += len(strings.Fields(pages[path]))
		for _, link := range regexp.MustCompile(`\]\(([^)#]+)#?([^)]*)\)`).FindAllStringSubmatch(pages[path], -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(path), link[1]))
			heading := "# " + strings.ReplaceAll(link[2], "-", " ") + "\n"
			if err != nil || link[2] != "" && !strings.Contains(strings.ToLower(string(target)), heading) {
				t.Errorf("%s: %s leads nowhere", path, link[0])
			}
		}
	}
	if words > mostManualWords {
		t.Errorf("the manual has %d words", words)
	}
}

// manualCommands are the lines of the shell blocks, once each. Those that install iobound are left to .ci/run.
func manualCommands(t *testing.T) (lines []string) {
	t.Helper()
	paths, pages := manual(t)
	installs := regexp.MustCompile(`^(sudo|make|pip) `)
	for _, path := range paths {
		for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(pages[path], -1) {
			for line := range strings.Lines(block[1]) {
				line, _, _ = strings.Cut(line, " # ")
				if line = strings.TrimSpace(line); !installs.MatchString(line) && !slices.Contains(lines, line) {
					lines = append(lines, line)
				}
			}
		}
	}
	return lines
}

// briefIobound is on the PATH as iobound. It makes a run short, and passes the rest of its line on.
const briefIobound = `#!/bin/sh
case $1 in
run) shift; set -- run --duration 30ms --trials 3 "$@" ;;
--*) set -- --duration 30ms --trials 3 "$@" ;;
esac
` + asMain + `=1 exec %q "$@"
`

// oneTask stands in for Slurm, and starts the command once.
const oneTask = `#!/bin/sh
while [ "$1" != iobound ]; do shift; done
exec "$@"
`

// withManualsFiles makes all that the manual's commands name.
func withManualsFiles(t *testing.T) {
	t.Helper()
	withJobs(t)
	self, err := os.Executable()
	testkit.Check(t, err)
	images, bucket := map[string][]byte{}, map[string][]byte{}
	for i := range 48 {
		name := fmt.Sprintf("train/class%d/%d.jpg", i%2, i)
		images[name] = testkit.JPEG(64, 48, byte(i))
		bucket[name] = images[name]
	}
	testkit.Check(t, os.CopyFS("data", os.DirFS(testkit.Files(t, images))))
	testkit.Check(t, os.Mkdir("scratch", 0o777))
	testkit.Check(t, os.Mkdir("bin", 0o777))
	for name, text := range map[string]string{
		"bin/iobound": fmt.Sprintf(briefIobound, self), "bin/srun": oneTask,
		"train.log": strings.Repeat("step_time 0.2 data_time 0.1\n", 20), "load.py": `print("500 images/sec\n" * 20)`,
	} {
		testkit.Check(t, os.WriteFile(name, []byte(text), 0o777))
	}
	succeed(t, "pack data/train train.rec")
	succeed(t, "pack data/train shard.tar")
	bucket["shards/train-000.tar"] = testkit.Read(t, "shard.tar")
	bucket["shards/train-001.tar"] = bucket["shards/train-000.tar"]
	(&objects.Server{Files: bucket}).Start(t)

	bin, err := filepath.Abs("bin")
	testkit.Check(t, err)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	// These keep the launchers on loopback, and let Open MPI run in a container.
	for _, setting := range []string{
		"PET_LOCAL_ADDR=127.0.0.1", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_btl=self", "OMPI_MCA_rmaps_base_oversubscribe=1",
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
	} {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

func TestJobsAndOtherCommandsOfTheManualRun(t *testing.T) {
	lines := manualCommands(t)
	if len(lines) < 20 {
		t.Fatalf("only these commands were found: %q", lines)
	}
	withManualsFiles(t)
	isGuard := regexp.MustCompile(`--baseline|--min-| check `)
	for _, line := range lines {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", line)
		output, err := cmd.CombinedOutput()
		// Such brief trials may leave a guard in doubt.
		if err != nil && (!isGuard.MatchString(line) || cmd.ProcessState.ExitCode() != exitUndecided) {
			t.Errorf("%s: %v\n%s", line, err, output)
		}
	}
}

package main

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/address"
	"github.com/iobound/iobound/reports"
)

// takeJob moves the words after -- into the settings, and returns those before it.
func (f *runFlags) takeJob(args []string, dash int) (data []string, err error) {
	job := &f.settings.Job
	if dash >= 0 && dash < len(args) && !namesData(args[dash:]) {
		job.Command = args[dash:]
		return args[:dash], nil
	}
	switch {
	case job.Observe:
		return nil, errors.New("--observe needs your training command after --, as in: iobound run --observe -- python train.py")
	case dash < 0 && len(args) > 1 && strings.HasSuffix(args[1], ".py") && isProgram(args[0]):
		return nil, errors.New("put -- before your training command, as in: iobound run -- python train.py")
	}
	return args, nil
}

func isProgram(word string) bool {
	_, err := exec.LookPath(word)
	return err == nil
}

// namesData reports whether -- only ends the flags, as scripts use it before a path.
func namesData(words []string) bool {
	first := words[0]
	stat, err := os.Stat(first)
	if err != nil {
		return address.Is(first) || strings.ContainsAny(first, "*?[{;") && !strings.Contains(first, " ")
	}
	isBare := !strings.Contains(first, "/")
	if stat.IsDir() || !isBare && hasDataEnding(first) {
		return !isBare || len(words) == 1 || !isProgram(first)
	}
	return !isProgram(first) && !strings.HasSuffix(first, ".py") && !strings.HasSuffix(first, ".sh")
}

// hasDataEnding is for mounts on which every file seems to be a program.
func hasDataEnding(path string) bool {
	endings := []string{".rec", ".tar", ".gz", ".tgz", ".mat", ".lst", ".txt", ".csv", ".tsv", ".json", ".pkl", ".yaml", ".yml"}
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(path), ending) })
}

// attachJob gives a job that is watched the process's own streams, and says what will happen to any other.
func (f *runFlags) attachJob(cmd *cobra.Command, progress *progress) {
	job, stderr := &f.settings.Job, cmd.ErrOrStderr()
	if job.Observe {
		cancelExit() // the job gets the signal, and may take its time
		f.settings.Progress = nil
		job.Stdin, job.Stdout, job.Stderr = cmd.InOrStdin(), underlying(cmd.OutOrStdout()), stderr
		if f.printsForPrograms() {
			job.Stdout = stderr
		}
		return
	}
	progress.lines = nil
	job.Program, _ = os.Executable() // without it, one fix is not tried
	if f.leads() {
		tell(stderr, "your job will be run for a few minutes at most, and then ended.")
		tell(stderr, "what it saves while it trains is thrown away.")
	}
	job.EarlyVerdict = func(sofar *result.Result) {
		progress.finish()
		tell(stderr, reports.Headline(sofar)+" Looking closer...")
	}
}

// ignoredWithJob names the typed flags that a job makes needless, or is empty.
func (f *runFlags) ignoredWithJob() string {
	names := append([]string{"network", "num-layers", "dtype", "compile", "gpus", "allow-busy", "loader-workers", "rate-regex", "scratch"}, trainingFlags...)
	if ignored := f.typed(names...); ignored != nil {
		return "ignoring " + strings.Join(ignored, ", ") + ": the job decides those, and its own flags go after the --"
	}
	if forCeiling := f.typed("batch-size", "workers", "data-nthreads"); forCeiling != nil {
		return strings.Join(forCeiling, ", ") + " is for iobound's own pipeline; the job's own flags go after the --"
	}
	return ""
}

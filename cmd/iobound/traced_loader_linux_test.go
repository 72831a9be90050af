package main

// These tests trace jobs that get iobound.Loader as a fix, or have it already: see make test-jobs.

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// withPackage is withJobs with photos, and with the package iobound as if it were installed.
func withPackage(t *testing.T) {
	t.Helper()
	sources, err := filepath.Abs("../../python")
	testkit.Check(t, err)
	self, err := os.Executable()
	testkit.Check(t, err)
	withJobs(t)
	writePhotos(t)
	t.Setenv("PYTHONPATH", sources)
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	t.Setenv("IOBOUND_BINARY", self)
}

func TestJobGetsTheLoaderAsAFixWhoseLinesRun(t *testing.T) {
	withPackage(t)
	sources := os.Getenv("PYTHONPATH")
	t.Setenv("PYTHONPATH", "") // the trial needs nothing installed
	r := traceJob(t, forRigs+"python folder.py photos plain")
	at := slices.Index(fixNames(r), "loader")
	if at < 0 || r.Verdict.Fixes[at].Basis != "measured" {
		t.Fatalf("fixes %+v, obstacle %q", r.Verdict.Fixes, r.Trace.PipelineObstacle)
	}
	pasted := exec.CommandContext(t.Context(), "python", "-c", r.Verdict.Fixes[at].Code+"\nprint(next(iter(loader))[0].shape)")
	pasted.Env = append(os.Environ(), "PYTHONPATH="+sources, asMain+"=1")
	output, err := pasted.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "[8, 3, 32, 32]") {
		t.Errorf("%v: %s", err, output)
	}
}

func TestJobOnTheLoaderIsMeasured(t *testing.T) {
	withPackage(t)
	r := traceJob(t, forRigs+"python own_loader.py photos 1 0 1000000")
	l, v := r.Trace.DataLoader, r.Verdict
	if !l.IsPipeline() || l.BatchSize != 32 || l.Workers != 1 || r.Dataset.Images != l.Samples || r.Pipeline.ImagesPerSec <= 0 {
		t.Errorf("%+v, %+v", l, r.Dataset)
	}
	if stepNamed(t, r, "decode", "decode").Share < 0.5 || v.Cause != "workers" && v.Cause != "decode" || len(r.Loader.Tried) != 1 {
		t.Errorf("%+v, %+v", v, r.Loader.Tried)
	}
	if v := traceJob(t, forRigs+"python own_loader.py photos 2 200 1000000").Verdict; v.Bound != "gpu" {
		t.Errorf("with a slow step: %+v", v)
	}
	if watched := traceJob(t, "--observe -- python own_loader.py photos 2 1 3").Trace; len(watched.Epochs) != 3 || watched.Epochs[1].Images != l.Samples {
		t.Errorf("%+v", watched.Epochs)
	}
}

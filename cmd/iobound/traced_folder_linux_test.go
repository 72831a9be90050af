package main

// These tests trace jobs on an image folder, with and without iobound.Loader: see make test-jobs.

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// installedPackage is the environment in which the package iobound is as if it were installed.
func installedPackage(t *testing.T) []string {
	t.Helper()
	sources, err := filepath.Abs("../../python")
	testkit.Check(t, err)
	self, err := os.Executable()
	testkit.Check(t, err)
	return []string{"PYTHONPATH=" + sources, "PYTHONDONTWRITEBYTECODE=1", "IOBOUND_BINARY=" + self, asMain + "=1"}
}

func measuredFix(t *testing.T, r *result.Result, name string) result.Fix {
	t.Helper()
	at := slices.Index(fixNames(r), name)
	if at < 0 || r.Verdict.Fixes[at].Basis != "measured" {
		t.Fatalf("no measured fix %s in %+v; the obstacle is %q", name, r.Verdict.Fixes, r.Trace.PipelineObstacle)
	}
	return r.Verdict.Fixes[at]
}

func TestJobOnAFolderGetsACeilingAndFixesWhoseLinesRun(t *testing.T) {
	installed := installedPackage(t) // only the pasted lines need it
	for _, variable := range []string{"IOBOUND_TEST_JOBS", "IOBOUND_TEST_OLDEST"} {
		t.Run(variable, func(t *testing.T) {
			inJobsFolder(t, variable)
			writeCostlyPhotos(t)
			r := traceJob(t, forRigs+"python folder.py photos plain")
			stepNamed(t, r, "RandomResizedCrop", "transform")
			if r.Verdict.Cause != "decode" || r.Pipeline.ImagesPerSec <= 0 || r.Dataset.Images != r.Trace.DataLoader.Samples {
				t.Errorf("cause %s, data %+v", r.Verdict.Cause, r.Dataset)
			}
			packed := succeed(t, strings.TrimPrefix(measuredFix(t, r, "resize").Code, "iobound "))
			testkit.WantText(t, packed.stdout, fmt.Sprintf("Packed %d images", r.Dataset.Images))

			pasted := exec.CommandContext(t.Context(), "python", "-c", measuredFix(t, r, "loader").Code+"\nprint(next(iter(loader))[0].shape)")
			pasted.Env = append(os.Environ(), installed...)
			output, err := pasted.CombinedOutput()
			if err != nil || !strings.Contains(string(output), "[8, 3, 32, 32]") {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
}

func TestJobOnTheLoaderIsMeasured(t *testing.T) {
	installed := append([]string{"env"}, installedPackage(t)...)
	withJobs(t)
	writePhotos(t)
	r := traceJob(t, forRigs+"python own_loader.py photos 1 0 1000000", installed...)
	l, v := r.Trace.DataLoader, r.Verdict
	if !l.IsPipeline() || l.BatchSize != 32 || l.Workers != 1 || r.Dataset.Images != l.Samples || r.Pipeline.ImagesPerSec <= 0 {
		t.Errorf("%+v, %+v", l, r.Dataset)
	}
	if stepNamed(t, r, "decode", "decode").Share < 0.5 || v.Cause != "workers" && v.Cause != "decode" || len(r.Loader.Tried) != 1 {
		t.Errorf("%+v, %+v", v, r.Loader.Tried)
	}
	if v := traceJob(t, forRigs+"python own_loader.py photos 2 500 1000000", installed...).Verdict; v.Bound != "gpu" {
		t.Errorf("with a slow step: %+v", v)
	}
	if watched := traceJob(t, "--observe -- python own_loader.py photos 2 1 3", installed...).Trace; len(watched.Epochs) != 3 || watched.Epochs[1].Images != l.Samples {
		t.Errorf("%+v", watched.Epochs)
	}
}

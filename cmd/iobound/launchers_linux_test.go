package main

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
)

// mpirun starts four ranks on this machine. Without Open MPI it skips the test, unless IOBOUND_TEST_MPI is set.
func mpirun(t *testing.T) []string {
	t.Helper()
	path, err := exec.LookPath("mpirun.openmpi")
	if err != nil && os.Getenv("IOBOUND_TEST_MPI") == "" {
		t.Skip("Debian's openmpi-bin is not installed")
	}
	testkit.Check(t, err)
	return []string{path, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4"}
}

func TestFourRanksUnderOpenMPI(t *testing.T) {
	t.Parallel()
	folder := tenRecords(t)
	// Without the index, two steps of two and a half records, rounded up, end just past the sixth's start.
	for name, want := range map[string][]int{"a.rec": {3, 3, 3, 1}, "bare.rec": {3, 3, 2, 2}} {
		r := runApart(t, tiny+"--cache warm --gpu-rate 1 "+filepath.Join(folder, name), mpirun(t)...)
		if !slices.Equal(shardSizes(r), want) || r.Cluster.Launcher != "mpirun" || r.Cluster.Nodes != 1 || r.Ranks[3].Host.CPUShare > float64(r.Host.CPUs)/4+0.01 {
			t.Errorf("%s: shards %v, %+v, %+v", name, shardSizes(r), r.Cluster, r.Ranks[3].Host)
		}
	}
}

func TestRanksUnderPyTorchsLauncher(t *testing.T) {
	python := testkit.Python(t)
	r := runApart(t, "--duration 100ms --trials 2 --batch-size 4 --gpu-rate 1 --loader torch --python "+python+" "+tenRecords(t)+"/bare.rec",
		python, "-m", "torch.distributed.run", "--no-python", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--standalone", "--local-addr", "127.0.0.1")
	if !slices.Equal(shardSizes(r), []int{5, 5}) || r.Cluster.Launcher != "torchrun" || r.Loader.Processes != 2 {
		t.Errorf("shards %v, %+v, %+v", shardSizes(r), r.Cluster, r.Loader)
	}
}

func TestARankThatIsKilledIsNamedAndTheOthersEnd(t *testing.T) {
	t.Parallel() // it mostly waits
	self, err := os.Executable()
	testkit.Check(t, err)
	data := tenRecords(t) + "/a.rec"
	for _, c := range []struct {
		victim int
		signal syscall.Signal
		want   string
	}{{2, syscall.SIGKILL, "has been silent for 3s"}, {0, syscall.SIGKILL, "has been silent for 3s"}, {1, syscall.SIGTERM, "was interrupted"}} {
		out, all, stderr := t.TempDir(), make([]*exec.Cmd, 3), make([]bytes.Buffer, 3)
		for rank := range all {
			line := fmt.Sprintf("%s --test-io --image-shape 3,8,8 --batch-size 3 --duration 20ms --trials 100000 --rank-timeout 3s --num-parts 3 --part-index %d --out %s", data, rank, out)
			all[rank] = exec.CommandContext(t.Context(), self, strings.Fields(line)...)
			all[rank].Env, all[rank].Stderr = append(os.Environ(), asMain+"=1"), &stderr[rank]
			testkit.Check(t, all[rank].Start())
		}
		awaitTrials(t, out)
		testkit.Check(t, all[c.victim].Process.Signal(c.signal))
		for rank, cmd := range all {
			if _ = cmd.Wait(); rank != c.victim {
				wantStatus(t, outcome{status: cmd.ProcessState.ExitCode(), stderr: stderr[rank].String()}, exitUnusable, fmt.Sprintf("as rank %d on ", c.victim), c.want)
			}
		}
	}
}

// awaitTrials waits until the ranks that meet in a folder are measuring.
func awaitTrials(t *testing.T, folder string) {
	t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		notes, _ := filepath.Glob(folder + "/.iobound-ranks/0-*")
		for _, path := range notes {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("trial")) {
				return
			}
		}
	}
	t.Fatal("the ranks never began")
}

func TestRigOfFourRanksOnLittleBandwidth(t *testing.T) {
	t.Parallel()
	disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: 25e6}
	r := runApart(t, disk.Mount(t, paddedFiles(t, 256))+lightWork+"--gpu-rate 450 --batch-size 32 --readers 8 --cache cold --duration 1s", mpirun(t)...)
	allowed := disk.BytesPerSec * float64(r.Dataset.Images) / float64(r.Dataset.Bytes)
	wantNear(t, "cold storage in all", r.Storage.Cold.ImagesPerSec, allowed)
	wantNear(t, "the pipelines in all", r.Pipeline.ImagesPerSec, allowed)
	wantNear(t, "one rank alone", r.Cluster.Alone.Cold.ImagesPerSec*imageBytes(r.Ranks[r.Cluster.TypicalRank].Dataset), disk.BytesPerSec)
	p := r.Cluster.Projection
	if wantNear(t, "the projection's limit", p.StorageImagesPerSec, allowed); r.Verdict.Bound != "storage" || !p.Saturated || p.Nodes >= 1 || r.Cluster.Stragglers != nil {
		t.Errorf("%+v, %+v, %+v", r.Verdict, p, r.Cluster.Stragglers)
	}
}

func imageBytes(d result.Dataset) float64 { return float64(d.Bytes) / float64(d.Images) }

func TestRigOfOneRankWithASlowMount(t *testing.T) {
	t.Parallel()
	photos, links := paddedFiles(t, 4000), t.TempDir()
	latencies := []time.Duration{100 * time.Millisecond, 100 * time.Millisecond, 400 * time.Millisecond, 100 * time.Millisecond}
	for rank, latency := range latencies {
		testkit.Check(t, os.Symlink((&slowfs.Disk{Latency: latency, Uncached: true}).Mount(t, photos), fmt.Sprint(links, "/", rank)))
	}
	// Together the mounts give 130 img/s, which would pass for enough.
	r := runApart(t, lightWork+"--gpu-rate 100 --batch-size 16 --readers 4 --cache cold --duration 1s --trials 4", append(mpirun(t), "sh", "-c", `exec "$@" `+links+`/$OMPI_COMM_WORLD_RANK`, "sh")...)
	wantAdvice(t, r, "storage straggler derived")
	wantNear(t, "the synchronous rate", r.Cluster.Synchronous.ImagesPerSec, 4*4/latencies[2].Seconds())
	if s := r.Cluster.Stragglers; len(s) != 1 || s[0].Rank != 2 || s[0].Cause != "own" || math.Abs(s[0].Share-0.25) > 0.05 || r.Cluster.Projection.Saturated {
		t.Errorf("%+v, %+v", s, r.Cluster.Projection)
	}
}

package main

import (
	"bytes"
	"fmt"
	"image"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/disintegration/imaging"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/host"
	"github.com/iobound/iobound/internal/sample"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
)

// Rigs are machines whose right verdict is known. They need the CPUs to themselves, so only `make rigs` runs them.
func photosForARig(t *testing.T) string {
	t.Helper()
	if os.Getenv("IOBOUND_TEST_RIGS") == "" {
		t.Skip("run by make rigs")
	}
	folder := t.TempDir()
	testkit.Check(t, sample.Write(t.Context(), folder))
	return folder
}

// runApart runs iobound as a process of its own, behind any launcher.
func runApart(t *testing.T, line string, launcher ...string) *result.Result {
	t.Helper()
	self, err := os.Executable()
	testkit.Check(t, err)
	return runCommand(t, append(append(launcher, self), strings.Fields("--json --duration 1s --out "+t.TempDir()+" "+line)...), nil)
}

func runCommand(t *testing.T, args []string, user *syscall.Credential) *result.Result {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), asMain+"=1"), &stderr, &syscall.SysProcAttr{Credential: user}
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	r, err := result.Read(bytes.NewReader(output))
	testkit.Check(t, err)
	return r
}

// wantAdvice takes the bound, and the first fix with its basis if there is one.
func wantAdvice(t *testing.T, r *result.Result, want string) {
	t.Helper()
	got := r.Verdict.Bound
	if fixes := r.Verdict.Fixes; fixes != nil {
		got += " " + fixes[0].Name + " " + fixes[0].Basis
	}
	if got != want {
		t.Errorf("%s, want %s: %+v", got, want, r.Verdict)
	}
}

func wantNear(t *testing.T, what string, got, allowed float64) {
	t.Helper()
	if t.Logf("%s is %.4g where the rig allows %.4g", what, got, allowed); math.Abs(got/allowed-1) > 0.1 {
		t.Errorf("%s is over 10%% off", what)
	}
}

func TestRigOfStorageWithLatency(t *testing.T) {
	disk := &slowfs.Disk{Latency: 200 * time.Millisecond, Uncached: true}
	// Reads end in waves here. One wave more or less is 8% of trials of 1 s, so these have the default length.
	r := runApart(t, disk.Mount(t, photosForARig(t))+" --gpu-rate 600 --batch-size 64 --cache cold --duration 2s")
	wantAdvice(t, r, "storage readers measured")
	wantNear(t, "cold storage", r.Storage.Cold.ImagesPerSec, float64(r.Pipeline.Readers)/disk.Latency.Seconds())
	wantNear(t, "the read latency", r.Storage.ColdDetail.ReadMillis.P50, 200)
	wantNear(t, "storage for a loader", r.Storage.ColdDetail.AtLoader.ImagesPerSec, float64(r.Host.CPUs)/disk.Latency.Seconds())
}

func TestRigOfStorageWithLittleBandwidth(t *testing.T) {
	disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: 25e6}
	photos := photosForARig(t)
	folder := disk.Mount(t, photos)
	allowed := func(r *result.Result) float64 {
		return disk.BytesPerSec * float64(r.Dataset.Images) / float64(r.Dataset.Bytes)
	}
	before := tree(t, folder)

	r := runApart(t, folder+" --gpu-rate 450 --batch-size 64 --cache cold --scratch "+folder)
	wantAdvice(t, r, "storage resize measured")
	wantNear(t, "cold storage", r.Storage.Cold.ImagesPerSec, allowed(r))
	if want := 1 - allowed(r)/450; math.Abs(r.Paced.WaitShare-want) > 0.15 {
		t.Errorf("the paced consumer waited %v of the time, want %v", r.Paced.WaitShare, want)
	}
	if tree(t, folder) != before {
		t.Error("trial files were left")
	}
}

// The data fits in memory, so only the first epoch is slow.
func TestRigOfASlowFirstEpoch(t *testing.T) {
	// Demand is twice what the disk allows, and far below what any two CPUs decode.
	const demand = 150
	disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: 8e6}
	r := runApart(t, fmt.Sprintf("%s --gpu-rate %v --batch-size 16 --readers 8 --duration 2s", disk.Mount(t, photosForARig(t)), demand))
	wantAdvice(t, r, "gpu")
	allowed := disk.BytesPerSec / imageBytes(r.Dataset)
	if first := r.Verdict.FirstEpoch.ImagesPerSec; first > 1.1*allowed || first < 0.75*allowed || r.Verdict.LaterEpochs.ImagesPerSec != demand {
		t.Errorf("%+v, then %+v, where the disk allows %v", r.Verdict.FirstEpoch, r.Verdict.LaterEpochs, allowed)
	}
}

func TestRigOfShuffledRecordsOnStorageWithLatency(t *testing.T) {
	photos, packed := photosForARig(t), t.TempDir()
	succeed(t, "pack --resize 64 "+photos+" "+packed+"/a.rec")
	disk := &slowfs.Disk{Latency: 50 * time.Millisecond, Uncached: true}
	r := runApart(t, disk.Mount(t, packed)+"/a.rec --gpu-rate 1500 --batch-size 64 --readers 16 --cache cold --image-shape 3,56,56")
	wantNear(t, "cold storage", r.Storage.Cold.ImagesPerSec, 16/disk.Latency.Seconds())
	if wantAdvice(t, r, "storage readers measured"); len(r.Verdict.Fixes) < 2 || r.Verdict.Fixes[1].Name != "order" {
		t.Errorf("%+v", r.Verdict.Fixes)
	}
}

func TestRigOfTwelveMegapixelPhotos(t *testing.T) {
	small, err := imaging.Open(filepath.Join(photosForARig(t), "05/08.jpg"))
	testkit.Check(t, err)
	large := imaging.New(4000, 3000, image.Black)
	for tile := range 64 {
		for y := range 375 {
			copy(large.Pix[large.PixOffset(tile%8*500, tile/8*375+y):], imaging.Crop(small, image.Rect(0, y, 500, y+1)).Pix)
		}
	}
	var data bytes.Buffer
	testkit.Check(t, imaging.Encode(&data, large, imaging.JPEG, imaging.JPEGQuality(85)))
	files := map[string][]byte{}
	for i := range 8 {
		files[fmt.Sprintf("c/%d.jpg", i)] = data.Bytes()
	}
	r := runApart(t, fmt.Sprintf("%s --gpu-rate %d --batch-size 16", testkit.Files(t, files), 300*host.CPUs()))
	wantAdvice(t, r, "decode resize measured")
}

func TestRigOfOneCPUByAffinity(t *testing.T) {
	photos := photosForARig(t)
	if runtime.NumCPU() < 2 {
		t.Skip("there is no second CPU to advise")
	}
	oneCPU := []string{"taskset", "-c", strings.FieldsFunc(allowedCPUs(t), func(r rune) bool { return r == '-' || r == ',' })[0]}
	// No CPU comes near this demand, whatever its speed today. The recipe crop leaves nothing to gain from resizing.
	r := runApart(t, photos+" --gpu-rate 20000 --recipe crop --pixels uint8", oneCPU...)
	if wantAdvice(t, r, "decode cpus derived"); r.Host.CPUs != 1 || r.Pipeline.Workers != 1 {
		t.Errorf("%+v", r.Host)
	}
}

func allowedCPUs(t *testing.T) string {
	t.Helper()
	_, rest, _ := strings.Cut(string(testkit.Read(t, "/proc/self/status")), "Cpus_allowed_list:")
	return strings.Fields(rest)[0]
}

func TestRigOfASlowGPU(t *testing.T) {
	r := runApart(t, photosForARig(t)+" --gpu-rate 100 --batch-size 16")
	if wantAdvice(t, r, "gpu"); r.Paced.WaitShare > 0.02 || r.Verdict.GPUsFed < 2 || r.Experiments != nil {
		t.Errorf("%+v, %+v", r.Paced, r.Verdict)
	}
}

// For files that a user neither owns nor can write, mincore would call every page cached.
func TestRigOfColdReadsByAnotherUser(t *testing.T) {
	photos, home := photosForARig(t), t.TempDir()
	if os.Getuid() != 0 || host.FileSystemOf(photos).InMemory() {
		t.Skip("it needs root, to become another user, and a disk")
	}
	self, err := os.Executable()
	testkit.Check(t, err)
	testkit.Check(t, os.WriteFile(home+"/iobound", testkit.Read(t, self), 0o755))
	for folder, mode := range map[string]os.FileMode{filepath.Dir(home): 0o755, photos: 0o755, home: 0o777} {
		testkit.Check(t, os.Chmod(folder, mode))
	}
	const nobody = 65534
	r := runCommand(t, strings.Fields(home+"/iobound --json --duration 200ms --gpu-rate 100 --out "+home+"/out "+photos), &syscall.Credential{Uid: nobody, Gid: nobody})
	if proof := r.Storage.ColdProof; !proof.Proved || proof.Method != "direct" {
		t.Errorf("%+v", proof)
	}
	// Cold reads must have left the cache as it was: reading it all again takes nothing from the disk.
	before, _ := host.DeviceReadBytes()
	for path := range strings.SplitSeq(tree(t, photos), "\n") {
		if strings.HasSuffix(path, ".jpg") {
			testkit.Read(t, path)
		}
	}
	if after, _ := host.DeviceReadBytes(); after-before > r.Dataset.Bytes/10 {
		t.Errorf("%d bytes had left the cache", after-before)
	}
}

func TestRigOfStorageThatGotSlower(t *testing.T) {
	photos, baseline := photosForARig(t), filepath.Join(t.TempDir(), "baseline.json")
	on := func(bytesPerSec float64) string {
		disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: bytesPerSec}
		return disk.Mount(t, photos) + " --gpu-rate 20 --batch-size 16 --readers 8 --cache cold --duration 1s --out " + t.TempDir()
	}
	succeed(t, on(20e6)+" --save-baseline "+baseline)
	wantStatus(t, iobound(t, on(20e6)+" --baseline "+baseline), exitDone, "the limits in the pipeline, storage")
	// One sure failure ends a guard's trials, and may leave the other part undecided. So each must fail without the other.
	wantStatus(t, iobound(t, on(14e6)+" --skip pipeline --baseline "+baseline), exitFailed, "fails: storage is", "storage: it reads 1")
	wantStatus(t, iobound(t, on(14e6)+" --skip storage --baseline "+baseline), exitFailed, "fails: the pipeline is")
}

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
func skipUnlessRigs(t *testing.T) {
	t.Helper()
	if os.Getenv("IOBOUND_TEST_RIGS") == "" {
		t.Skip("run by make rigs")
	}
}

func photosForARig(t *testing.T) string {
	t.Helper()
	skipUnlessRigs(t)
	folder := t.TempDir()
	testkit.Check(t, sample.Write(t.Context(), folder))
	return folder
}

// lightWork leaves no fix in decoding to try on paddedFiles, so a run never needs the CPUs in full.
const lightWork = " --image-shape 3,56,56 --pixels uint8 "

// paddedFiles are small JPEGs, padded to a photo's size. They take almost no CPU time, so the storage is
// the limit at any speed of the CPUs. Rigs on them mostly wait, and may run side by side.
func paddedFiles(t *testing.T, count int) string {
	t.Helper()
	skipUnlessRigs(t)
	const photoBytes = 111_000
	image, files := testkit.JPEG(64, 48, 7), map[string][]byte{}
	for i := range count {
		files[fmt.Sprintf("c/%d.jpg", i)] = image
	}
	folder := testkit.Files(t, files)
	for name := range files {
		testkit.Check(t, os.Truncate(filepath.Join(folder, name), photoBytes))
	}
	return folder
}

// runApart runs iobound as a process of its own, behind any launcher.
func runApart(t *testing.T, line string, launcher ...string) *result.Result {
	t.Helper()
	self, err := os.Executable()
	testkit.Check(t, err)
	return runCommand(t, append(append(launcher, self), strings.Fields("--json --out "+t.TempDir()+" "+line)...), nil)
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
	t.Parallel()
	disk := &slowfs.Disk{Latency: 200 * time.Millisecond, Uncached: true}
	// Two readers of one file would wait for each other, so there are many files.
	r := runApart(t, disk.Mount(t, paddedFiles(t, 5000))+lightWork+"--gpu-rate 600 --batch-size 64 --cache cold")
	wantAdvice(t, r, "storage readers measured")
	wantNear(t, "cold storage", r.Storage.Cold.ImagesPerSec, float64(r.Pipeline.Readers)/disk.Latency.Seconds())
	wantNear(t, "the read latency", r.Storage.ColdDetail.ReadMillis.P50, 200)
	wantNear(t, "storage for a loader", r.Storage.ColdDetail.AtLoader.ImagesPerSec, float64(r.Host.CPUs)/disk.Latency.Seconds())
}

// These two keep the CPUs busy at times. That would delay other rigs' reads, but a limit in bandwidth absorbs it.
func TestRigOfStorageWithLittleBandwidth(t *testing.T) {
	t.Run("cold", rigOfColdReadsWithLittleBandwidth)
	t.Run("fits in memory", rigOfASlowFirstEpoch)
}

func rigOfColdReadsWithLittleBandwidth(t *testing.T) {
	t.Parallel()
	disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: 25e6}
	folder := disk.Mount(t, paddedFiles(t, 256))
	allowed := func(r *result.Result) float64 {
		return disk.BytesPerSec * float64(r.Dataset.Images) / float64(r.Dataset.Bytes)
	}
	before := tree(t, folder)

	r := runApart(t, folder+" --image-shape 3,32,32 --gpu-rate 450 --batch-size 32 --readers 16 --cache cold --scratch "+folder)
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
func rigOfASlowFirstEpoch(t *testing.T) {
	t.Parallel()
	const demand = 450
	disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: 25e6}
	r := runApart(t, disk.Mount(t, paddedFiles(t, 256))+lightWork+fmt.Sprint("--batch-size 32 --readers 16 --workers 1 --gpu-rate ", demand))
	wantAdvice(t, r, "gpu")
	allowed := disk.BytesPerSec / imageBytes(r.Dataset)
	if first := r.Verdict.FirstEpoch.ImagesPerSec; first > 1.1*allowed || first < 0.75*allowed || r.Verdict.LaterEpochs.ImagesPerSec != demand {
		t.Errorf("%+v, then %+v, where the disk allows %v", r.Verdict.FirstEpoch, r.Verdict.LaterEpochs, allowed)
	}
}

func TestRigOfShuffledRecordsOnStorageWithLatency(t *testing.T) {
	t.Parallel()
	images, packed := paddedFiles(t, 2000), t.TempDir()
	succeed(t, "pack --resize 48 "+images+" "+packed+"/a.rec")
	disk := &slowfs.Disk{Latency: 150 * time.Millisecond, Uncached: true}
	r := runApart(t, disk.Mount(t, packed)+"/a.rec"+lightWork+"--gpu-rate 300 --batch-size 16 --readers 16 --cache cold")
	wantNear(t, "cold storage", r.Storage.Cold.ImagesPerSec, 16/disk.Latency.Seconds())
	if wantAdvice(t, r, "storage readers measured"); len(r.Verdict.Fixes) < 2 || r.Verdict.Fixes[1].Name != "order" {
		t.Errorf("%+v", r.Verdict.Fixes)
	}
}

func TestRigOfTwelveMegapixelPhotos(t *testing.T) {
	small, err := imaging.Open(filepath.Join(photosForARig(t), "05/08.jpg"))
	testkit.Check(t, err)
	large := imaging.New(4000, 3000, image.Black)
	for y := range 375 {
		row := imaging.Crop(small, image.Rect(0, y, 500, y+1)).Pix
		for tile := range 64 {
			copy(large.Pix[large.PixOffset(tile%8*500, tile/8*375+y):], row)
		}
	}
	var data bytes.Buffer
	testkit.Check(t, imaging.Encode(&data, large, imaging.JPEG, imaging.JPEGQuality(85)))
	files := map[string][]byte{}
	for i := range 8 {
		files[fmt.Sprintf("c/%d.jpg", i)] = data.Bytes()
	}
	r := runApart(t, fmt.Sprintf("%s --gpu-rate %d --batch-size 4 --cache warm --duration 400ms", testkit.Files(t, files), 300*host.CPUs()))
	wantAdvice(t, r, "decode resize measured")
}

func TestRigOfOneCPUByAffinity(t *testing.T) {
	photos := photosForARig(t)
	if runtime.NumCPU() < 2 {
		t.Skip("there is no second CPU to advise")
	}
	oneCPU := []string{"taskset", "-c", strings.FieldsFunc(allowedCPUs(t), func(r rune) bool { return r == '-' || r == ',' })[0]}
	// No CPU comes near this demand, whatever its speed today. The recipe crop leaves nothing to gain from resizing.
	r := runApart(t, photos+" --gpu-rate 20000 --recipe crop --pixels uint8 --batch-size 16 --duration 400ms", oneCPU...)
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
	r := runApart(t, photosForARig(t)+" --gpu-rate 100 --batch-size 16 --duration 400ms")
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
	r := runCommand(t, strings.Fields(home+"/iobound --json --duration 200ms --trials 2 --batch-size 16 --gpu-rate 20 --out "+home+"/out "+photos), &syscall.Credential{Uid: nobody, Gid: nobody})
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

// It runs alone, as other rigs would load the CPUs in only some of the runs that it compares.
func TestRigOfStorageThatGotSlower(t *testing.T) {
	images, baseline := paddedFiles(t, 256), filepath.Join(t.TempDir(), "baseline.json")
	guard := func(t *testing.T, bytesPerSec float64, flags string) outcome {
		t.Helper()
		disk := &slowfs.Disk{Latency: time.Millisecond, BytesPerSec: bytesPerSec}
		return executeApart(t, disk.Mount(t, images)+lightWork+"--gpu-rate 20 --batch-size 16 --readers 8 --cache cold --duration 750ms --out "+t.TempDir()+" "+flags)
	}
	wantStatus(t, guard(t, 20e6, "--save-baseline "+baseline), exitDone)
	// One sure failure ends a guard's trials, and may leave the other part undecided. So each must fail without the other.
	for name, c := range map[string]struct {
		bytesPerSec float64
		flags       string
		status      int
		want        []string
	}{
		"the same":     {20e6, "", exitDone, []string{"the limits in the pipeline, storage"}},
		"storage":      {14e6, "--skip pipeline", exitFailed, []string{"fails: storage is", "storage: it reads 1"}},
		"the pipeline": {14e6, "--skip storage", exitFailed, []string{"fails: the pipeline is"}},
	} {
		t.Run(name, func(t *testing.T) {
			wantStatus(t, guard(t, c.bytesPerSec, c.flags+" --baseline "+baseline), c.status, c.want...)
		})
	}
}

// executeApart is iobound as a process of its own, whose CPU time is its own too.
func executeApart(t *testing.T, line string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), os.Args[0], strings.Fields(line)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), asMain+"=1"), &stdout, &stderr
	_ = cmd.Run() // the exit status says how it went
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

package gpu_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/gpu/gputest"
	"github.com/iobound/iobound/internal/testkit"
)

func list(t *testing.T, driver gpu.Driver) gpu.Machine {
	t.Helper()
	m, err := gpu.List(t.Context(), driver)
	testkit.Check(t, err)
	return m
}

func TestEachGPUHasItsThreeIDs(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "3,1")
	t.Setenv("CUDA_DEVICE_ORDER", "")
	m := list(t, gputest.New(4, 3, 1))
	text, err := json.Marshal(m.Devices)
	testkit.Check(t, err)
	testkit.WantText(t, string(text), `[{"cuda_id":0,"nvidia_smi_id":3,"matlab_id":1,"name":"Card D"`,
		`{"cuda_id":1,"nvidia_smi_id":1,"matlab_id":2,"name":"Card B"`, `{"nvidia_smi_id":0,"name":"Card A"`, `{"nvidia_smi_id":2,`, `"processes":[]`)
	testkit.WantText(t, strings.Join(m.Notes(), "\n"), "CUDA_VISIBLE_DEVICES=3,1 hides 2 of 4 GPUs", "PCI_BUS_ID")
}

func TestUnavailableIsNotZero(t *testing.T) {
	driver := gputest.New(1, 0)
	driver.NVMLErr = errors.New("version mismatch")
	m := list(t, driver)
	text, err := json.Marshal(m.Devices)
	if want := `[{"cuda_id":0,"matlab_id":1,"name":"Card A","uuid":"GPU-a","memory_bytes":16000000000}]`; err != nil || string(text) != want {
		t.Errorf("%s, %v", text, err)
	}
	testkit.WantText(t, m.Notes()[0], "unavailable: version mismatch")
	if w := gpu.NewWatcher(driver, m, []int{0}).Watch(t.Context()); w != nil || gpu.Untouched(w) {
		t.Errorf("watched %+v", w)
	}
	testkit.WantText(t, list(t, gputest.Absent()).Notes()[0], "No NVIDIA driver")
}

func TestADriverThatHangsIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver, release := gputest.New(1, 0), make(chan struct{})
		defer close(release)
		driver.Reading = func(*gpu.Device) { <-release }
		testkit.WantError(t, list(t, driver).NVMLErr, "did not answer")
	})
}

func TestChoices(t *testing.T) {
	for text, want := range map[string]string{
		"": "[]", "[]": "[]", "0": "[0]", "2, 0": "[2 0]", "(0,1)": "[0 1]", "[1 2]": "[0 1]", " [ 2,1 ] ": "[1 0]", "[1:3 5]": "[0 1 2 4]",
		"[0 1]": "count from 1: give", "0,0": "different", "[1:2 2]": "different", "-1": "different", "0,": "different", "1:2": "different",
		"[2:1]": "different", "0.5": "different", "[1": "different", "[1:99999999999]": "different", "NaN": "different",
	} {
		c, err := gpu.ParseChoice(text)
		got := fmt.Sprint(c.IDs)
		if err != nil {
			got = err.Error()
		}
		if got != want && (err == nil || want[0] == '[' || !strings.Contains(got, want)) {
			t.Errorf("%q gives %s, want %s", text, got, want)
		}
	}
}

func TestWhatAnErrorSaysToTypeIsAccepted(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		m := list(t, gputest.New(8, rng.Perm(8)[:1+rng.IntN(7)]...))
		var ids []string
		for _, id := range rng.Perm(9)[:1+rng.IntN(5)] {
			ids = append(ids, fmt.Sprint(id+1))
		}
		for _, text := range []string{strings.Join(ids, ","), "[" + strings.Join(ids, " ") + "]"} {
			c, err := gpu.ParseChoice(text)
			testkit.Check(t, err)
			if err = m.Check(c); (err == nil) != (slices.Max(c.IDs) < m.Visible) {
				t.Fatalf("%s of %d: %v", text, m.Visible, err)
			} else if err != nil {
				_, fix, _ := strings.Cut(err.Error(), "type --gpus ")
				if c, err = gpu.ParseChoice(strings.Trim(fix, "'")); err != nil || c.IDs == nil || m.Check(c) != nil {
					t.Fatalf("%s of %d: %q is no fix", text, m.Visible, fix)
				}
			}
		}
	}
}

func TestAWrongChoiceSaysWhatIsVisible(t *testing.T) {
	t.Setenv("CUDA_VISIBLE_DEVICES", "2,3")
	for _, c := range []struct {
		driver     *gputest.Driver
		text, want string
	}{
		{gputest.New(1, 0), "0,1,2,3", "CUDA sees 1 GPU, 0 (Card A); type --gpus 0"},
		{gputest.New(2, 0, 1), "[2 3]", "CUDA sees 2 GPUs, 1 (Card A), 2 (Card B); type --gpus '[1 2]'"},
		{gputest.New(4, 2, 3), "3", "(CUDA_VISIBLE_DEVICES=2,3 hides 2 of 4 GPUs), and those are nvidia-smi's ids, not CUDA's; type --gpus 1"},
		{gputest.New(1), "0", "CUDA sees none (CUDA_VISIBLE_DEVICES=2,3 hides 1 of 1 GPU)"},
	} {
		choice, err := gpu.ParseChoice(c.text)
		testkit.Check(t, err)
		testkit.WantError(t, list(t, c.driver).Check(choice), c.want)
		testkit.Check(t, list(t, gputest.Absent()).Check(choice))
	}
}

func TestWhatMakesAGPUBusy(t *testing.T) {
	process := func(pid int, bytes int64) gpu.Process { return gpu.Process{PID: pid, UsedBytes: &bytes} }
	daemon, job := process(7, 260e6), process(9, 1500e6)
	reading := func(bytes int64, load float64, processes ...gpu.Process) gpu.Device {
		return gpu.Device{UsedBytes: &bytes, BusyShare: &load, Processes: processes}
	}
	exclusive := reading(300e6, 0, daemon)
	exclusive.Exclusive = true
	for name, c := range map[string]struct {
		device gpu.Device
		want   string
	}{
		"a desktop":                        {reading(600e6, 0.3), ""},
		"a desktop's daemon":               {reading(900e6, 0.1, daemon), ""},
		"and an idle notebook":             {reading(1400e6, 0, daemon, process(8, 520e6)), ""},
		"WSL2, with no process's memory":   {reading(1400e6, 0.04, gpu.Process{PID: 7}), ""},
		"an integrated GPU's desktop":      {gpu.Device{BusyShare: new(0.02), Processes: []gpu.Process{daemon}}, ""},
		"a job that waits for data":        {reading(1800e6, 0, daemon, job), "is in use by process 9 (1.5 GB)"},
		"a small job at work":              {reading(700e6, 0.25, process(9, 600e6)), "is in use by process 9 (600 MB)"},
		"a MIG slice, which tells no load": {gpu.Device{Processes: []gpu.Process{daemon}}, "is in use by process 7 (260 MB)"},
		"room for one process only":        {exclusive, "is in use by process 7 (260 MB)"},
		"another container's memory":       {reading(30e9, 0, daemon), "holds 30 GB of another process"},
		"another container's load":         {reading(0, 0.8), "is 80% busy with another process"},
	} {
		if got := c.device.InUse(); got != c.want {
			t.Errorf("%s: %q, want %q", name, got, c.want)
		}
	}
}

func TestAJobThatHasJustEndedIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for lasts, wantBusy := range map[time.Duration]bool{time.Second: false, time.Hour: true} {
			driver, start := gputest.New(1, 0), time.Now()
			driver.Reading = func(d *gpu.Device) {
				if time.Since(start) < lasts {
					gputest.Work(d)
				}
			}
			if m, err := gpu.Settled(t.Context(), driver, gpu.Choice{}); err != nil || (m.Devices[0].InUse() != "") != wantBusy {
				t.Errorf("after %v: %+v, %v", lasts, m, err)
			}
		}
	})
}

func watchFor(t *testing.T, w *gpu.Watcher) (states, findings string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	watch := w.Watch(ctx)
	for _, use := range watch.GPUs {
		states += use.State + " "
	}
	return states, strings.Join(gpu.Findings(watch), "\n")
}

func TestAWatchNamesTheGPUsThatDoNotWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := gputest.New(5, 0, 1, 2, 3, 4)
		driver.Reading = func(d *gpu.Device) {
			switch *d.SMIID {
			case 0, 4:
				gputest.Work(d)
			case 1:
				d.UsedBytes = new(int64(500e6))
			case 3:
				d.UsedBytes, d.BusyShare, d.Processes = nil, nil, nil
			}
		}
		m := list(t, driver)
		states, findings := watchFor(t, gpu.NewWatcher(driver, m, []int{0, 1, 2, 3}))
		testkit.WantText(t, states, "working idle no_memory unknown working")
		testkit.WantText(t, findings, "GPU 1 held memory and stayed idle", "no memory on GPU 2,", "does not report the load of GPU 3", "GPU 4 was in use")
		if _, findings = watchFor(t, gpu.NewWatcher(driver, m, []int{0})); findings != "" {
			t.Error(findings)
		}
	})
}

func TestAnotherUsersJobDoesNotHideThatANewOneStayedOnTheCPU(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := gputest.New(1, 0)
		driver.Reading = gputest.Work
		_, findings := watchFor(t, gpu.NewJobWatcher(driver, list(t, driver), []int{0}))
		testkit.WantText(t, findings, "ran on the CPU")
	})
}

func TestWorkWhileAJobStartsDoesNotHideThatItThenIdles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := gputest.New(1, 0)
		watcher, start := gpu.NewJobWatcher(driver, list(t, driver), []int{0}), time.Now()
		driver.Reading = func(d *gpu.Device) {
			if gputest.Work(d); time.Since(start) > 200*time.Millisecond {
				d.BusyShare = new(0.0)
			}
		}
		_, findings := watchFor(t, watcher)
		testkit.WantText(t, findings, "stayed idle")
	})
}

func TestCopiesToSeveralGPUsAddUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		driver := gputest.New(2, 0, 1)
		got, err := gpu.MeasureTransfer(t.Context(), driver, []int{0, 1}, 1000, 8)
		testkit.Check(t, err)
		if text := fmt.Sprintf("%.0f %.0f %.0f", got.ImagesPerSec, got.PinnedBytesPerSec, got.PageableBytesPerSec); text != "16000 16000000 1600000" {
			t.Error(text)
		}
		_, err = gpu.MeasureTransfer(t.Context(), driver, []int{0, 2}, 1000, 8)
		if _, open := driver.Links(); err == nil || open != 0 {
			t.Errorf("%d links left open, error %v", open, err)
		}
	})
}

func TestTheSystemsDriverLoadsOrSaysWhyNot(t *testing.T) {
	m := list(t, gpu.Installed)
	if m.CUDAErr != nil && m.Notes() == nil || m.Visible > 0 && m.Devices[0].UUID == "" {
		t.Errorf("%+v", m)
	}
}

func FuzzParseChoice(f *testing.F) {
	f.Add("[1:3, 5]")
	f.Add("0,1")
	f.Fuzz(func(t *testing.T, text string) {
		if c, err := gpu.ParseChoice(text); err == nil && c.IDs != nil && (slices.Min(c.IDs) < 0 || len(c.IDs) > 1024) {
			t.Fatal(c.IDs)
		}
	})
}

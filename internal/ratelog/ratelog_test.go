package ratelog

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/lines"
	"github.com/iobound/iobound/internal/testkit"
)

func parse(options Options, scope Scope, log string) (*Reading, error) {
	p := NewParser(options)
	if err := lines.Each(strings.NewReader(log), func(line string) { p.addLine(line) }); err != nil {
		return nil, err
	}
	return p.Reading(scope)
}

// summary is the rate and, if the log has a data timer, the rate without the wait.
func summary(r *Reading, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case r.Fed != nil:
		return fmt.Sprintf("%.0f fed %.0f", r.Rate.ImagesPerSec, r.Fed.ImagesPerSec)
	}
	return fmt.Sprintf("%.0f", r.Rate.ImagesPerSec)
}

const (
	torchvisionLine = "Epoch: [5]  [ 150/5005]  eta: 0:24:16  lr: 0.1  img/s: 320.0  loss: 4.2100 (4.3500)  time: 0.3000  data: 0.2000  max mem: 5120"
	testIOLine      = "2024-03-05 10:11:12,345 Node[0] Batch [19]\tSpeed: 1450.20 samples/sec"
)

// inImages need no batch size.
var inImages = map[string]string{
	"2024-03-05 10:11:12,345 Node[0] Epoch[3] Batch [40-60]\tSpeed: 812.44 samples/sec\taccuracy=0.412500":                             "812",
	"INFO:root:Epoch[3] Batch [60]\tSpeed: 812.44 samples/sec\tTrain-accuracy=0.412500":                                                "812",
	"Iter[3] Batch [60]\tSpeed: 812.44 samples/sec":                                                                                    "812",
	"Epoch[2] Batch [49]\tSpeed: 1320.551234 samples/sec\ttop1-err=0.710000\tlr=0.100000":                                              "1321",
	"[Epoch 2] speed: 1298 samples/sec\ttime cost: 1033.500000":                                                                        "1298",
	"training: epoch 04: batch  12/900:  0.50 s (256.0 data/s) obj:1.92 top1e:0.51 [64/128]":                                           "256",
	"training: epoch 04: batch  12/900: 128.0 Hz obj:1.92 top1e:0.51 top5e:0.22 [64/128]":                                              "256",
	"train: epoch 04:  12/900: 256.0 Hz obj:1.92 top1err:0.51 top5err:0.22 [64/128]":                                                   "256",
	"train: epoch 04:  12/900: 251.3 (260.8) Hz objective: 1.920 top1err: 0.510":                                                       "251",
	"Train: 5 [ 150/1251 ( 12%)]  Loss: 4.21 (4.35)  Time: 0.400s, 2560.00/s  (0.512s, 2000.00/s)  LR: 1.000e-01  Data: 0.011 (0.120)": "2000 fed 2612",
	torchvisionLine: "107 fed 320",

	"812.4 images/sec": "812", "step 10 234 img/s": "234", "step 10: 1,234.5 images per second, loss 3": "1234", "(8.1e2 Samples/s)": "810",
	"total images/sec: 812.44": "812", "step 7 img/s=812, loss=3": "812", "/runs/test/a.py: 812 images/sec, val 9000 images/sec": "812",
	"Epoch 1:  24%|██▍       | 1200/5000 [00:30<01:35, 40.00img/s]": "40",
}

// inBatches are read with a batch of 100.
var inBatches = map[string]string{
	"Epoch: [5]  [ 150/5005]  eta: 0:24:16  lr: 0.1  loss: 4.2100 (4.3500)  time: 0.2500  data: 0.0500  max mem: 5120":                   "400 fed 500",
	"Epoch: [5][ 151/5005]\tTime  0.210 ( 0.480)\tData  0.001 ( 0.270)\tLoss 4.2100e+00 (4.3500e+00)\tAcc@1  18.75 ( 17.20)":             "208 fed 476",
	"Epoch: [5][150/5005]\tTime 0.210 (0.480)\tData 0.001 (0.270)\tLoss 4.2100 (4.3500)\tPrec@1 18.750 (17.200)":                         "208 fed 476",
	"03/05 10:11:12 - mmengine - INFO - Epoch(train)   [5][ 100/5005]  lr: 1.0000e-01  eta: 9:12:40  time: 0.2500  data_time: 0.0600":    "400 fed 526",
	"Iter(train) [ 100/90000]  lr: 1.0000e-01  eta: 9:12:40  time: 0.2500  data_time: 0.0600  memory: 9000":                              "400 fed 526",
	"mmdet - INFO - Epoch [1][50/7330]\tlr: 1.978e-03, eta: 9:12:40, time: 0.250, data_time: 0.060, memory: 9000":                        "400 fed 526",
	" eta: 6:10:00  iter: 219  total_loss: 1.52    time: 0.2500  last_time: 0.2410  data_time: 0.0400  last_data_time: 0.0060   lr: 0.1": "400 fed 476",
	" eta: 6:10:00  iter: 219  total_loss: 1.52  loss_cls: 0.61  time: 0.2500  data_time: 0.0400  lr: 0.0044  max_mem: 2900M":            "400 fed 476",
	"\x1b[1m120/500\x1b[0m \x1b[32m━━━━\x1b[0m\x1b[37m━━━━━━\x1b[0m \x1b[1m32s\x1b[0m 85ms/step - accuracy: 0.4100\b\b\b\b\r":            "1176",
	"500/500 - 43s - 85ms/step - accuracy: 0.4100 - loss: 1.9200":                                                                        "1176",
	"500/500 [==============================] - 43s 85ms/step - loss: 1.9200":                                                            "1176",
	"120/500 ━━━━━━━━━━━━━━━━━━━━ 7:20 1s/step - loss: 1.9200":                                                                           "86",
	"500/500 - 600s - 1s/step - loss: 1.9200":                                           "80",
	"Epoch 5:  24%|██▍       | 120/500 [00:30<01:35,  4.00it/s, v_num=3, val_loss=1.2]": "400",
	" 24%|██▍       | 120/500 [05:00<15:50,  2.50s/it]":                                 "40",
	"120it [00:30,  4.00it/s]":                                                          "400",
	"      5/100      7.21G      1.105      0.912      1.201        143        640: 24% ━━╸───────── 120/500 4.0it/s 30.0s<1:35":       "400",
	"      5/100      7.21G      1.105      0.912      1.201        143        640:  24%|██▍       | 120/500 [00:30<01:35,  4.00it/s]": "400",
}

// noise is what stands among a job's rates.
const noise = `val: epoch 04:  12/90: 9999.0 (9999.0) Hz objective: 1.920
validation: epoch 04: batch  12/90:  0.01 s (9999.0 data/s) obj:1.92
Test: [ 11/196]	Time  0.010 ( 0.010)	Loss 4.2100e+00 (4.3500e+00)
Test:  [100/196]  eta: 0:00:01  loss: 4.2100 (4.3500)  time: 0.0100  data: 0.0010  max mem: 5120
Epoch(val) [5][100/196]    eta: 0:00:01  time: 0.0100  data_time: 0.0010  memory: 900
Validation DataLoader 0:  50%|█████     | 98/196 [00:01<00:01, 99.00it/s]
Sanity Checking DataLoader 0: 100%|██████████| 2/2 [00:00<00:00, 99.00it/s]
train: Scanning labels... 100%|██████████| 999/999 [00:01<00:00, 999.00it/s]
      Class     Images  Instances      Box(P          R      mAP50  mAP50-95): 100%|██████████| 9/9 [00:01<00:00,  9.00it/s]
100%|██████████| 97.8M/97.8M [00:01<00:00, 99.1MB/s]
  0%|          | 0/500 [00:00<?, ?it/s]
Epoch[3] Batch [20]	Speed: inf samples/sec
 eta: 6:10:00  iter: 1  total_loss: 1.52  data_time: 3.0400  lr: 0.0044
val 9999 images/sec
`

func TestEveryShape(t *testing.T) {
	for _, around := range []string{"", noise} {
		for line, want := range inImages {
			if got := summary(parse(Options{}, Scope{}, around+line+"\n"+around)); got != want {
				t.Errorf("%q gives %s, want %s", line, got, want)
			}
		}
		for line, want := range inBatches {
			if got := summary(parse(Options{}, Scope{BatchSize: 100}, around+line+"\n"+around)); got != want {
				t.Errorf("%q gives %s, want %s", line, got, want)
			}
			_, err := parse(Options{}, Scope{}, around+line)
			testkit.WantError(t, err, "give --batch-size")
		}
	}
}

func TestScopes(t *testing.T) {
	labs := func(line string) string { return "Lab 1:\n  " + line + "\nLab 2:\n  " + line + "\n" }
	for name, c := range map[string]struct {
		log   string
		scope Scope
		want  string
	}{
		"nodes add up": {log: "Node[0] Epoch[0] Batch [20]\tSpeed: 300 samples/sec\nNode[1] Epoch[0] Batch [20]\tSpeed: 500 samples/sec", want: "800"},
		"a line for each metric": {log: strings.Repeat("Epoch[0] Batch [20]\tSpeed: 100 samples/sec\n", 3) +
			"Epoch[0] Batch [40]\tSpeed: 300 samples/sec", want: "150"},
		"windows before epochs":   {log: "[Epoch 2] speed: 900 samples/sec\nEpoch[3] Batch [49]\tSpeed: 1000.0 samples/sec", want: "1000"},
		"labs repeat the total":   {log: labs("train: epoch 04:  12/900: 251.3 (260.8) Hz objective: 1.9"), want: "251"},
		"so do old labs":          {log: labs("training: epoch 04: batch  12/900:  0.50 s (256.0 data/s) [64/128]"), want: "256"},
		"beta14's labs add up":    {log: labs("training: epoch 04: batch  12/900: 128.0 Hz obj:1.92"), want: "256"},
		"and are not added twice": {log: labs("training: epoch 04: batch  12/900: 128.0 Hz obj:1.92 [64/128]"), want: "256"},
		"one rank of four":        {torchvisionLine, Scope{GPUs: 4, VisibleGPUs: 8}, "427 fed 1280"},
		"ranks by the batch":      {torchvisionLine, Scope{BatchSize: 64, VisibleGPUs: 8}, "213 fed 640"},
		"ranks by what is there":  {torchvisionLine, Scope{VisibleGPUs: 3}, "320 fed 960"},
		"start-up, then a stall":  {log: "5 images/sec\n100 images/sec\n100 images/sec\n12.5 images/sec", want: "30"},
		"a rate beside a bar":     {log: "5it [00:01,  5.00it/s]\n640 images/sec", want: "640"},
		"all of it is waiting":    {"Epoch(train) [5][100/5005]  time: 0.2500  data_time: 0.2499", Scope{BatchSize: 100}, "400"},
		"Keras validates at the end": {"Epoch 1/2\n400/500 ━━━ 8s 85ms/step - loss: 1\r500/500 ━━━ 99s 198ms/step - loss: 1 - val_loss: 2\n",
			Scope{BatchSize: 100}, "1176"},
		"an unnamed validation bar": {"1%|#| 500/500 [02:05<00:00,  4.00it/s]\n1%|#| 90/90 [00:01<00:00, 90.00it/s]", Scope{BatchSize: 100}, "400"},
		"a resumed detectron2": {" iter: 50019  total_loss: 1  time: 0.2500  data_time: 0.0500  lr: 1\n iter: 50399  total_loss: 1  time: 0.2600  data_time: 0.0700  lr: 1",
			Scope{BatchSize: 52}, "200 fed 260"},
	} {
		if got := summary(parse(Options{}, c.scope, c.log)); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

// step is a moment in a made-up job. Its sums include a slow start.
type step struct {
	n                 int
	seconds, waited   float64
	recent, recentlyW float64 // means over the last 20 steps
}

func clock(seconds float64) string { return fmt.Sprintf("%02d:%02d", int(seconds)/60, int(seconds)%60) }

const simulatedBatch = 256

// printers write a step as each program does.
var printers = map[string]func(s step) string{
	"MXNet": func(s step) string {
		return fmt.Sprintf("Epoch[0] Batch [%d]\tSpeed: %.2f samples/sec", s.n, simulatedBatch/s.recent)
	},
	"MatConvNet": func(s step) string {
		return fmt.Sprintf("train: epoch 01: %3d/9000: %.1f (1.0) Hz objective: 1", s.n, simulatedBatch*float64(s.n)/s.seconds)
	},
	"timm, timed": func(s step) string {
		mean := s.seconds / float64(s.n)
		return fmt.Sprintf("Train: 0 [%4d/9000 (  1%%)]  Time: 0.100s, 1.00/s  (%.3fs, %7.2f/s)  Data: 0.001 (%.3f)", s.n-1, mean, simulatedBatch/mean, s.waited/float64(s.n))
	},
	"torchvision, timed": func(s step) string {
		return fmt.Sprintf("Epoch: [0]  [%4d/9000]  eta: 0:01:00  img/s: %v  time: %.4f  data: %.4f", s.n-1, simulatedBatch/(s.recent-s.recentlyW), s.recent, s.recentlyW)
	},
	"pytorch/examples on two ranks, timed": func(s step) string {
		return strings.Repeat(fmt.Sprintf("Epoch: [0][%4d/9000]\tTime  0.100 (%6.3f)\tData  0.001 (%6.3f)\n", s.n, s.seconds/float64(s.n), s.waited/float64(s.n)), 2)
	},
	"mmengine, timed": func(s step) string {
		return fmt.Sprintf("Epoch(train) [1][%4d/9000]  time: %.4f  data_time: %.4f  loss: 1", s.n, s.recent, s.recentlyW)
	},
	"detectron2, timed": func(s step) string {
		return fmt.Sprintf(" eta: 1:00:00  iter: %d  time: %.4f  data_time: %.4f  lr: 1", s.n-1, s.seconds/float64(s.n), s.recentlyW)
	},
	"Keras": func(s step) string {
		mean := (s.seconds - startUp) / float64(s.n-1)
		return fmt.Sprintf("%d/2000 ━━━━ %s %.0fms/step - loss: 1", s.n, clock(mean*float64(2000-s.n)), 1000*mean)
	},
	"Lightning": func(s step) string {
		return fmt.Sprintf("Epoch 0:  1%%|#| %d/9000 [%s<10:00, %5.2fit/s]", s.n, clock(s.seconds), float64(s.n)/s.seconds)
	},
	"Ultralytics": func(s step) string {
		return fmt.Sprintf("  1/100  7.21G  1.105  143  640: 1%% ━─── %d/9000 %.1fit/s %s<10:00", s.n, 1/s.recent, clock(s.seconds))
	},
}

const startUp = 60.0

// A minute of start-up, and waits that come in bursts, must not move the steady rate.
func TestSimulatedJobsGiveTheirSteadyRate(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		compute, wait := 0.1+0.3*rng.Float64(), 0.3*rng.Float64()
		for name, printer := range printers {
			var log strings.Builder
			s, before := step{seconds: startUp, waited: startUp}, step{}
			for s.n = 1; s.n <= 1500; s.n++ {
				if s.seconds += compute; s.n%8 == 0 {
					s.seconds, s.waited = s.seconds+8*wait, s.waited+8*wait
				}
				if s.n%20 == 0 {
					s.recent, s.recentlyW = (s.seconds-before.seconds)/20, (s.waited-before.waited)/20
					log.WriteString(printer(s) + "\n")
					before = s
				}
			}
			r, err := parse(Options{}, Scope{BatchSize: simulatedBatch}, log.String())
			testkit.Check(t, err)
			off := func(rate, seconds float64) bool { return math.Abs(rate*seconds/simulatedBatch-1) > 0.02 }
			if off(r.Rate.ImagesPerSec, compute+wait) || (r.Fed != nil) != strings.HasSuffix(name, "timed") || r.Fed != nil && off(r.Fed.ImagesPerSec, compute) {
				t.Errorf("%s: %s, want %.0f fed %.0f", name, summary(r, nil), simulatedBatch/(compute+wait), simulatedBatch/compute)
			}
		}
	}
}

func TestLoadersLogs(t *testing.T) {
	for log, want := range map[string]string{
		testIOLine + "\npipeline 9,999 img/s": "1450", "test: 900 images/sec": "900", "1%|#| 120/500 [00:30<01:35,  4.00it/s]": "40",
	} {
		if got := summary(parse(Options{Loader: true}, Scope{BatchSize: 10}, log)); got != want {
			t.Errorf("%q gives %s, want %s", log, got, want)
		}
	}
	_, err := parse(Options{Loader: true}, Scope{}, torchvisionLine)
	testkit.WantError(t, err, "a training job's", "--gpu-log")
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	for log, want := range map[string]string{
		"": "no lines at all", "loss 3\n-5 images/sec\n1.2k images/sec": "--rate-regex", "0 images/sec": "are zero", noise: "validation", testIOLine: "--loader-log",
		"812,44 images/sec": `the number "812,44"`, "1.234,5 img/s": `"1.234,5"`, "rate: 1 234 images/sec": `"1 234"`, "1\u202f234 images/sec": `234", which`,
		"1'234 images/sec": `"1'234"`, "images/sec: 812,44": `"812,44"`, "Epoch[0] Batch [20]\tSpeed: 812,44 samples/sec": `"812,44"`,
	} {
		_, err := parse(Options{}, Scope{}, log)
		testkit.WantError(t, err, want)
	}
}

func TestDoubtsBecomeWarnings(t *testing.T) {
	for log, want := range map[string]string{
		strings.Repeat("100 images/sec\n", 20) + "100.5101.5 images/sec":                "left out 1 line",
		strings.Repeat("100 images/sec\n", 20) + strings.Repeat("900 images/sec\n", 20): "from 100 to 900 img/s",
		torchvisionLine: "that of one GPU",
	} {
		r, err := parse(Options{}, Scope{}, log)
		testkit.Check(t, err)
		testkit.WantText(t, strings.Join(r.Warnings, "\n"), want)
	}
}

func TestAUsersPattern(t *testing.T) {
	for expression, want := range map[string]string{
		`fps=([\d.]+)`: "500", `(step|it) .*fps=(?P<rate>[\d.]+)`: "500", `bps=(?P<batches>\S+)`: "50", `t=(?P<time>\S+) d=(?P<data>\S+)`: "40 fed 50",
		`fps=(?P<rate>\S+).* t=(?P<time>\S+) d=(?P<data>\S+)`: "500 fed 625",
		`fps=\d+`: "put a group", `(?<=fps)(\d+)`: "look-around", `d=(?P<data>\S+)`: "needs one named time", `FPS=(\d+)`: "finds no rate", `(step)`: `"step"`,
	} {
		var r *Reading
		p, err := CompilePattern(expression)
		if err == nil {
			r, err = parse(Options{Pattern: p}, Scope{BatchSize: 10}, "step 1 fps=500.0 bps=5 t=0.25 d=0.05\n9 images/sec")
		}
		if got := summary(r, err); got != want && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestSyntheticRuns(t *testing.T) {
	for line, want := range map[string]bool{
		"python train_imagenet.py --benchmark 1 --gpus 0": true, "train.py --benchmark=1": true, "start with arguments Namespace(batch_size=8, benchmark=1)": true,
		"train.py --benchmark 0": false, "Namespace(benchmark=0, cudnn_benchmark=1)": false, "train.py --cudnn-benchmark 1": false, "benchmark 1 of 3": false,
	} {
		if SaysSynthetic(line) != want {
			t.Errorf("%q: want %v", line, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, examples := range []map[string]string{inImages, inBatches} {
		for line := range examples {
			f.Add(line + "\n" + strings.ReplaceAll(line, "1", "2"))
		}
	}
	for _, c := range namedCases {
		f.Add(c.log(3))
	}
	f.Fuzz(func(t *testing.T, log string) { wantSoundOrRefused(t, log) })
}

func wantSoundOrRefused(t *testing.T, log string) {
	t.Helper()
	for _, scope := range []Scope{{}, {BatchSize: 8, GPUs: 2}} {
		r, err := parse(Options{}, scope, log)
		if err != nil {
			continue
		}
		finite := func(x float64) bool { return x > 0 && !math.IsInf(x, 0) }
		if !finite(r.Rate.ImagesPerSec) || !finite(1+r.Rate.Interval[1]) || r.Fed != nil && !finite(r.Fed.ImagesPerSec+r.Fed.Interval[1]) || r.Log.LinesLeftOut < 0 {
			t.Fatalf("%q gives %+v", log, r)
		}
	}
}

func TestLogsWithAnyFiguresGiveASoundRateOrNone(t *testing.T) {
	known := slices.Concat(slices.Collect(maps.Keys(inImages)), slices.Collect(maps.Keys(inBatches)))
	for _, c := range namedCases {
		known = append(known, c.log(1))
	}
	slices.Sort(known)
	rng := rand.New(rand.NewPCG(7, 8))
	numbers := regexp.MustCompile(`[\d.]+`)
	for _, line := range slices.Repeat(known, 4) {
		var log strings.Builder
		for range 1 + rng.IntN(12) {
			log.WriteString(numbers.ReplaceAllStringFunc(line, func(number string) string {
				return []string{number, number, number, number, "0", "1", "7", "999999999", "0.000001"}[rng.IntN(9)]
			}) + []string{"\n", "\n", "\nvalidation\n"}[rng.IntN(3)])
		}
		wantSoundOrRefused(t, log.String())
	}
}

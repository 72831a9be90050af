package ratelog

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// lineCase is a line that a program prints every 10 steps. <n> is the step, and <t> the time of day at 0.4 s per step.
type lineCase struct {
	line  string
	scope Scope
	want  string
}

func (c lineCase) log(lines int) string {
	var log strings.Builder
	for i := range lines {
		step := 30 + 10*i
		log.WriteString(strings.NewReplacer("<n>", strconv.Itoa(step), "<t>", "10:"+clock(0.4*float64(step))).Replace(c.line) + "\n")
	}
	return log.String()
}

var (
	batch64  = Scope{BatchSize: 64}
	fourGPUs = Scope{GPUs: 4}
)

const paddleOCR = "[2025/01/02 <t>] ppocr INFO: epoch: [1/500], global_step: <n>, lr: 0.001000, acc: 0.1, loss: 3.2, " +
	"avg_reader_cost: 0.10000 s, avg_batch_cost: 0.40000 s, avg_samples: 64.0, ips: 160.00000 samples/s, eta: 2 days, 1:00:00"

var namedCases = map[string]lineCase{
	"DINO": {"Epoch: [0/100]  [  <n>/1251]  eta: 0:20:00  loss: 10.1 (10.2)  wd: 0.04 (0.04)  time: 0.400000  data: 0.100000  max mem: 10000", batch64, "160 fed 213"},
	"YOLOX": {"2025-01-02 <t> | INFO     | yolox.core.trainer:246 - epoch: 1/300, iter: <n>/1849, gpu mem: 7420Mb, mem: 4.8Gb, " +
		"iter_time: 0.400s, data_time: 0.100s, total_loss: 6.6, lr: 9.723e-03, size: 704, ETA: 14 days, 3:04:24", batch64, "160 fed 213"},
	"PaddleOCR by its GPUs":      {paddleOCR, fourGPUs, "640 fed 853"},
	"PaddleOCR by its batch":     {paddleOCR, Scope{BatchSize: 128}, "320 fed 427"},
	"PaddleOCR, a card's batch":  {paddleOCR, Scope{BatchSize: 64, GPUs: 4}, "640 fed 853"},
	"PaddleOCR on the only GPU":  {paddleOCR, Scope{VisibleGPUs: 1}, "160 fed 213"},
	"PaddleDetection":            {"Epoch: [0] [ <n>/7329] learning_rate: 0.0001 loss: 2.1 eta: 9:00:00 batch_cost: 0.4000 data_cost: 0.1000 ips: 5.0000 images/s", fourGPUs, "20 fed 27"},
	"Swin":                       {"[2025-01-02 <t> swin_test] (main.py 100): INFO Train: [1/100][<n>/1000]\teta 0:05:00 lr 0.0001\t wd 0.05\ttime 0.3000 (0.4000)\tloss 4.0 (4.0)\tmem 8000MB", batch64, "160"},
	"open_clip":                  {"2025-01-02,<t> | INFO | Train Epoch: 0 [  <n>00/2000000 (2%)] Data (t): 0.100 Batch (t): 0.400, 999.00/s, 250.000/s/gpu LR: 0.00001", batch64, "160 fed 213"},
	"Caffe":                      {"I0102 <t>.000000  1000 solver.cpp:218] Iteration <n> (2.5 iter/s, 4s/10 iters), loss = 2.5", batch64, "160"},
	"darknet":                    {"Loaded: 0.100000 seconds\n <n>: 3.0, 3.1 avg loss, 0.001 rate, 0.300000 seconds, 6400 images, 9.0 hours left", batch64, "160 fed 213"},
	"BasicSR":                    {"[epoch:  0, iter: <n>, lr:(1.000e-04,)] [eta: 1 day, 2:00:00, time (data): 0.400 (0.100)] l_pix: 1.0e-02", batch64, "160 fed 213"},
	"pix2pix":                    {"(epoch: 1, iters: <n>, time: 0.100, data: 0.100) G_GAN: 1.1 G_L1: 30.2", Scope{BatchSize: 4}, "8 fed 10"},
	"maskrcnn-benchmark":         {"eta: 9:00:00  iter: <n>  loss: 1.0 (1.1)  time: 0.3900 (0.4000)  data: 0.0100 (0.1000)  lr: 0.01  max mem: 3000", batch64, "160 fed 213"},
	"HRNet":                      {"Epoch: [0][<n>/1171]\tTime 0.320s (0.400s)\tSpeed 200.0 samples/s\tData 0.000s (0.100s)\tLoss 0.001 (0.002)", Scope{}, "160 fed 213"},
	"SupContrast":                {"Train: [1][<n>/196]\tBT 0.300 (0.400)\tDT 0.000 (0.100)\tloss 6.1 (6.2)", batch64, "160 fed 213"},
	"apex":                       {"Epoch: [0][<n>/5005]\tTime 0.400 (0.400)\tSpeed 160.000 (160.000)\tLoss 7.0 (7.0)", batch64, "160"},
	"insightface":                {"Training: 2025-01-02 <t>,000-Speed 3000.00 samples/sec   Loss 9.0000   Epoch: 0   Global Step: <n>", Scope{}, "3000"},
	"TransReID":                  {"Epoch <n> done. Time per batch: 0.400[s] Speed: 160.0[samples/s]", Scope{}, "160"},
	"Horovod":                    {"Iter #<n>: 230.1 img/sec per GPU", fourGPUs, "920"},
	"Horovod, which says":        {"Number of GPUs: 2\nIter #<n>: 230.0 img/sec per GPU", Scope{}, "460"},
	"tf_cnn_benchmarks":          {"<n>\timages/sec: 812.4 +/- 1.2 (jitter = 3.0)\t7.812", Scope{}, "812"},
	"Estimator":                  {"INFO:tensorflow:global_step/sec: 2.5", batch64, "160"},
	"slim":                       {"INFO:tensorflow:global step <n>: loss = 2.1 (0.400 sec/step)", batch64, "160"},
	"TensorFlow's tutorial":      {"2025-01-02 <t>.1: step <n>, loss = 4.2 (320.0 examples/sec; 0.400 sec/batch)", Scope{}, "320"},
	"DiT":                        {"[2025-01-02 <t>] (step=00000<n>) Train Loss: 0.2100, Train Steps/Sec: 2.50", batch64, "160"},
	"StyleGAN":                   {"tick 1     kimg 4.0      time 1m 30s       sec/tick 25.0    sec/kimg 6.25    maintenance 0.1", Scope{}, "160"},
	"MindSpore":                  {"Train epoch time: 750000.000 ms, per step time: 400.000 ms", batch64, "160"},
	"DeepSpeed":                  {"epoch=0/micro_step=<n>/global_step=<n>, RunningAvgSamplesPerSec=160.0, CurrSamplesPerSec=190.5, MemAllocated=1.2GB", Scope{}, "160"},
	"NVIDIA's examples":          {"DLL 2025-01-02 <t>.1 - Epoch: 0 Iteration: <n>  train.loss : 6.9  train.data_time : 0.10000 s train.compute_time : 0.30000 s train.compute_ips : 853.33 img/s train.total_ips : 640.00 img/s", Scope{}, "640 fed 853"},
	"Lightning's monitor":        {"Epoch 0, iteration <n>/999 | lr: 1e-4 | train_step_timing in s: 0.4", batch64, "160"},
	"mmcv's JSON":                {`{"mode": "train", "epoch": 1, "iter": <n>, "data_time": 0.1, "time": 0.4}` + "\n" + `{"time": 0.01, "data_time": 0.001, "iter": 7, "mode": "val"}`, batch64, "160 fed 213"},
	"SlowFast's JSON":            {`json_stats: {"_type": "train_iter", "dt": 0.4, "dt_data": 0.1, "dt_net": 0.3, "epoch": "1/196", "iter": "<n>/3758", "loss": 6.0}`, batch64, "160 fed 213"},
	"JSON without spaces":        {`{"step":<n>,"perf/images_per_second":1.6e2,"perf/tokens_per_second":9999,"time":1735812000.5}`, Scope{}, "160"},
	"JSON in milliseconds":       {`{"step": <n>, "stepTimeMs": 400, "dataTimeMs": 100}`, batch64, "160 fed 213"},
	"JSON for one device":        {`{"step": <n>, "throughput/device/samples_per_sec": 40.0}`, fourGPUs, "160"},
	"Trainer's summary":          {"{'eval_samples_per_second': 999.0, 'epoch': 1.0}\n{'train_runtime': 123.4, 'train_samples_per_second': '160.0', 'train_steps_per_second': 2.5, 'epoch': 3.0}", Scope{}, "160"},
	"Trainer's table":            {"  train_samples_per_second =    160.0\n  train_steps_per_second   =      2.5\n  eval_samples_per_second = 999.0", batch64, "160"},
	"mmengine's JSON":            {`{"lr": 0.1, "data_time": 0.1, "time": 0.4, "step": <n>}` + "\n" + `{"accuracy/top1": 9.0, "data_time": 0.001, "time": 0.01, "step": 1}`, batch64, "160 fed 213"},
	"a time in two units":        {" [==>.....]  Step: 1s600ms | Tot: 1m2s | Loss: 1.2 | Acc: 50.0% (100/200) <n>/391", batch64, "40"},
	"on each GPU":                {"step <n>: 40.0 img/s on each GPU", fourGPUs, "160"},
	"the name first":             {"epoch 3 step <n> img/s 40125.5", Scope{}, "40126"},
	"names first throughout":     {"loss 0.5 img/s 160 it/s 2.5 lr 0.1", Scope{}, "160"},
	"units last throughout":      {"train 160 img/s 45.2 MB/s", Scope{}, "160"},
	"a spread":                   {"1812.5 +- 12.5 images/sec", Scope{}, "1812"},
	"a spread behind":            {"1812.4 images/sec ± 12.5", Scope{}, "1812"},
	"one GPU's beside the total": {"step <n>: 40 img/s/gpu, 160 img/s", fourGPUs, "160"},
	"the loader's beside it":     {"step <n>: data 5000 img/s, train 160 img/s, peak 900 img/s", Scope{}, "160"},
	"one rank's, by the batch":   {"step <n> step_time 0.400 160.0 img/s", Scope{BatchSize: 256}, "640"},
	"a time without the wait":    {"step <n> step_time 0.100 data_time 0.300", batch64, "160 fed 640"},
	"and its rate shows it":      {"step <n> step_time 0.300 data_time 0.100 160.0 img/s", batch64, "160 fed 213"},
	"a metric of validation":     {"step <n> lr 0.1 val_loss 0.3 iter_time 400ms", batch64, "160"},
	"time for a step, by stamps": {"2025-01-02 <t> step <n> loss 0.3 time 0.4", batch64, "160"},
	"time for ten, by stamps":    {"2025-01-02 <t> step <n> loss 0.3 time 4.0", batch64, "160"},
	"milliseconds, by stamps":    {"2025-01-02 <t> step <n> loss 0.3 step_time 400", batch64, "160"},
	"a clock":                    {"step <n> loss 0.3 time <n>.0s", batch64, "64"},
	"no usual detectron2":        {"iter: <n> loss: 1 time: 0.4 data_time: 0.1", batch64, "160 fed 213"},
}

func TestNamedFields(t *testing.T) {
	for name, c := range namedCases {
		for _, around := range []string{"", noise} {
			if got := summary(parse(Options{}, c.scope, around+c.log(12)+around)); got != c.want {
				t.Errorf("%s: %s, want %s", name, got, c.want)
			}
		}
	}
}

func TestFiguresThatAreNoRate(t *testing.T) {
	for _, line := range []string{
		"Epoch <n> loss 0.2 time 45.2s", "step <n> forward time 0.1", "step <n> total time 12.5", "step <n> elapsed_time 12.5", "step <n> time 0:01:02",
		"step <n> time 3 min", "step <n> 9000 tokens/s", "step <n> 45.2 MB/s", "step <n> img/s", "step <n> optimizer step time 0.1", "step <n> data_time 0.1",
		"batch size 256, data 50%", "step <n> step_time 45 MB/s", "Speed: 0.2ms preprocess, 0.0ms loss", "Average inference time: 2.2 ms", "learning rate 0.1 step <n>", "step <n> speed 45 MB/s", "step <n> 900 img/min",
	} {
		_, err := parse(Options{}, batch64, lineCase{line: line}.log(5))
		testkit.WantError(t, err, "none of its 5 lines")
	}
}

var offeredRegex = regexp.MustCompile(`--rate-regex '([^']*)'`)

// Each reading comes with an expression, which must give it.
func TestALineWithTwoReadingsShowsBoth(t *testing.T) {
	for _, c := range []lineCase{
		{"step <n> loss 0.3 time 4.0", batch64, "16 160"},
		{"iter <n>: loss 3.1, time 250.00ms", batch64, "256 2560"},
		{"iter <n>, time per 10 iters: 4.0 s", batch64, "16 160"},
		{"1%|#| <n>00/1281167 [00:30<01:35, 420.00it/s]", Scope{BatchSize: 100}, "42000 420"},
		{"step <n> step_time=250", Scope{BatchSize: 1000}, "4 4000"},
		{"step <n> throughput: 50.0", batch64, "50 3200"},
		{"resnet 812 img/s 45", Scope{}, "812 45"},
		{"step <n>: a 100 img/s, b 300 img/s", Scope{}, "100 300"},
		{"[rank0] step <n>: 100 img/s\n[rank1] step <n>: 100 img/s", Scope{GPUs: 2}, "200 100"},
		{"Epoch <n>/999\n50000/50000 [=====] - 100s 2ms/step - loss: 0.4", batch64, "32000 500"},
	} {
		_, err := parse(Options{}, c.scope, c.log(8))
		testkit.WantError(t, err, "in two ways")
		var got []string
		for _, offer := range offeredRegex.FindAllStringSubmatch(fmt.Sprint(err), -1) {
			pattern, err := CompilePattern(offer[1])
			testkit.Check(t, err)
			got = append(got, summary(parse(Options{Pattern: pattern}, c.scope, c.log(8))))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%v\ngives %q, want %s", err, got, c.want)
		}
	}
}

func TestWhatIsMissingIsAskedFor(t *testing.T) {
	for line, want := range map[string]string{paddleOCR: "give --gpus", "230 img/s per GPU": "give --gpus", "230 img/s/worker": "print the total", "step <n> step_time 0.4": "give --batch-size"} {
		_, err := parse(Options{}, Scope{VisibleGPUs: 8}, lineCase{line: line}.log(3))
		testkit.WantError(t, err, want)
	}
}

// The order of the fields, their punctuation and the unit of time make no difference.
func TestAnyLayoutOfTheSameFields(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	one := func(options ...string) string { return options[rng.IntN(len(options))] }
	for range 500 {
		seconds := func(s float64) string {
			return one(fmt.Sprintf("%.4f", s), fmt.Sprintf("%.3fs", s), fmt.Sprintf("%.1f ms", 1000*s), fmt.Sprintf("%.3e", s))
		}
		link := one(" ", ": ", "=", ":", " = ")
		fields := []string{
			one("step", "iter", "global_step", "Iteration") + link + "<n>", "loss" + link + "0.25", "lr" + link + "1e-3", "top1" + link + "75.5", "mem" + link + "812MB",
			one("step_time", "batch time", "iterTime", "time/step", "train/batch_cost", "Batch (t)") + link + seconds(0.4),
			one("data_time", "Data", "load time", "reader_cost", "time/data") + link + seconds(0.1),
		}
		rng.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		c := lineCase{line: one("", "2025-01-02 <t>,123 - INFO - ", "[<t>] ") + strings.Join(fields, one(" ", ", ", " | ", "\t", "; "))}
		if got := summary(parse(Options{}, batch64, c.log(4))); got != "160 fed 213" {
			t.Errorf("%q gives %s", c.line, got)
		}
	}
}

func BenchmarkNamedFields(b *testing.B) {
	log := namedCases["Swin"].log(1000) + namedCases["YOLOX"].log(1000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		_, err := parse(Options{}, batch64, log)
		testkit.Check(b, err)
	}
}

package ratelog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// bar draws a tqdm bar every 10 steps, from a step and a time on.
func bar(title string, from, to, length int, start, pace float64) string {
	var lines strings.Builder
	for step := from + 10; step <= to; step += 10 {
		fmt.Fprintf(&lines, "\r%s 1%%|#| %d/%d [%s<00:09, %.2fit/s]", title, step, length, clock(start+pace*float64(step-from)), 1/pace)
	}
	return lines.String() + "\n"
}

func epochs(count int, lines func(epoch int) string) (log string) {
	for epoch := range count {
		log += lines(epoch)
	}
	return log
}

func TestOnlyTrainingCounts(t *testing.T) {
	training := bar("", 0, 200, 200, 0, 0.5)
	kerasFit := epochs(3, func(e int) string { return fmt.Sprintf("Epoch %d/3\n250/250 - 125s - 500ms/step - loss: 0.5\n", e+1) })
	for name, log := range map[string]string{
		"bars of other work":          bar("Map:", 0, 900, 900, 0, 1) + bar("Loading images:", 0, 900, 900, 0, 1) + bar("Predicting:", 0, 900, 900, 0, 1) + training,
		"a longer bar without a loss": bar("", 0, 9000, 9000, 0, 0.1) + bar("Epoch 1:", 0, 200, 200, 0, 0.5),
		"more steps in less time":     training + bar("", 0, 2000, 2000, 0, 0.01),
		"a bar of epochs": epochs(4, func(e int) string {
			return training + fmt.Sprintf("1%%|#| %d/9 [%s<00:09, 100.00s/it]\n", e+1, clock(101*float64(e+1)))
		}),
		"a bar called Epochs":          "Epochs: 1%|#| 3/9 [05:00<10:00, 100.00s/it, loss=1]\n" + training,
		"evaluation within a bar":      bar("", 0, 200, 400, 0, 0.5) + "{'eval_loss': 0.3}\n" + bar("", 200, 400, 400, 400, 0.5),
		"another bar within a bar":     bar("", 0, 200, 400, 0, 0.5) + bar("", 0, 30, 30, 0, 1) + bar("", 200, 400, 400, 130, 0.5),
		"the last line of each epoch":  "100%|#| 400/400 [10:00<00:00,  1.50s/it]\n" + strings.Repeat("100%|#| 400/400 [03:20<00:00,  2.00it/s]\n", 3),
		"a bar without a length":       "Epoch 0: |    | 120/? [01:00<00:00,  2.00it/s, v_num=0]",
		"a rich bar":                   "Epoch 4/4  ━━━━ 200/200 0:01:40 • 0:00:00 2.00it/s\nValidation ━━━━ 50/50 0:00:01 • 0:00:00 50.00it/s",
		"Keras predicts":               kerasFit + "10/90 ━━━ 1s 20ms/step\n30/90 ━━━ 1s 20ms/step\n",
		"Keras evaluates the same set": "250/250 - 5s - 20ms/step - loss: 9\n" + kerasFit + "100/250 ━━━ 3s 20ms/step - loss: 1\n250/250 ━━━ 5s 20ms/step - loss: 1\n",
		"Keras with its time last":     "250/250 - 125s - loss: 0.5 - 125s/epoch - 500ms/step",
		"Keras 2 says samples":         "Train on 4000 samples\nEpoch 1/1\n4000/4000 [====] - 200s 50ms/step - loss: 1",
		"TensorFlow says sample":       "4000/4000 [====] - 200s 50ms/sample - loss: 1",
		"Keras 2 counts by batches":    epochs(5, func(i int) string { return fmt.Sprintf("%d/4001 [=>..] - ETA: 9s\r", 10*i+10) }) + "4001/4001 [====] - 200s 50ms/step - loss: 1",
		"a pause for validation":       strings.Repeat(strings.Repeat("20 img/s\n", 9)+"[lfw]Accuracy-Highest: 0.9\n1 img/s\n", 3),
		"a stray rate":                 "Listed the files at 9000 images/sec\n" + bar("Epoch 1:", 0, 200, 200, 0, 0.5),
		"a bar before a summary":       bar("", 0, 100, 200, 0, 0.5) + "{'loss': 1}\n{'train_samples_per_second': 15.0, 'train_steps_per_second': 1.5}",
		"means that start anew": epochs(20, func(i int) string {
			return fmt.Sprintf("Epoch: [0][%d/999] Time 0.1 (%.3f)\n", 40*i+40, []float64{0.2, 0.8}[i%2])
		}),
	} {
		if got := summary(parse(Options{}, Scope{BatchSize: 10}, log)); got != "20" {
			t.Errorf("%s: %s, want 20", name, got)
		}
	}
}

func TestAStallCounts(t *testing.T) {
	for log, want := range map[string]string{
		strings.Repeat("900 img/s\n0.0 img/s\n", 14):                               "450",
		"0 img/s\n0 img/s\n900 img/s":                                              "900",
		"900 img/s\n" + strings.Repeat("0 img/s\n", 8):                             "100",
		"90 img/s\n90 img/s\nCorrupt JPEG data\n10 img/s\n90 img/s":                "25",
		strings.Repeat("90 img/s\naccuracy 0.5\n", 3) + "10 img/s\naccuracy 0.5\n": "25",
	} {
		r, err := parse(Options{}, Scope{}, log)
		if got := summary(r, err); got != want || r.Rate.Interval[1] > 1e9 {
			t.Errorf("%q gives %s, want %s", log, got, want)
		}
	}
}

func TestTwoBarsThatCouldBothBeTraining(t *testing.T) {
	_, err := parse(Options{}, Scope{BatchSize: 10}, bar("", 0, 200, 200, 0, 0.5)+bar("", 0, 900, 900, 0, 0.1))
	testkit.WantError(t, err, "two kinds of line", "200/200", "900/900")
}

func TestAReadingAccountsForItsLines(t *testing.T) {
	log := "starting\n" + epochs(4, func(e int) string {
		return fmt.Sprintf("Epoch %d: 100%%|#| 400/400 [%s<00:00, %s]\nTesting: 100%%|#| 9/9 [00:01<00:00, 9.00it/s]\n", e, []string{"10:00", "00:50"}[min(e, 1)], []string{"1.50s/it", "8.00it/s"}[min(e, 1)])
	})
	r, err := parse(Options{}, Scope{BatchSize: 100}, log)
	testkit.Check(t, err)
	got := fmt.Sprintf("%s, first %.0f: %d used, %d not; %s; %s", summary(r, nil), r.Log.FirstEpochImagesPerSec, r.Log.LinesUsed, r.Log.LinesLeftOut, r.Log.Line, r.Log.ReadAs)
	testkit.WantText(t, got, "800, first 67: 3 used, 5 not; Epoch 3: 100%|#| 400/400 [00:50<00:00, 8.00it/s]; 125 ms per batch, 100 images per batch, from --batch-size")
	testkit.WantText(t, strings.Join(r.Warnings, "\n"), "first epoch ran at 66.7 img/s")
}

package pytorch

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
)

func trial(images int) string {
	return fmt.Sprintf(`%s{"trial": {"images": %d, "seconds": 2}}`, prefix, images)
}

const ready = prefix + `{"ready": {}}`

func TestOnlyTrialsThatOverlapAreKept(t *testing.T) {
	c := newCollector[struct{}](Job{Requests: make([]map[string]any, 2), Trials: 2, Patience: time.Hour})
	script := []struct {
		process int
		line    string
	}{
		{0, ready}, {0, trial(9000)}, {1, "a library's own line"}, {1, ready}, {0, trial(9000)},
		{0, trial(200)}, {0, trial(200)}, {0, trial(9000)}, {1, trial(100)}, {1, trial(100)},
	}
	for i, step := range script {
		done, err := c.hear(step.process, step.line)
		if testkit.Check(t, err); done != (i == len(script)-1) {
			t.Fatalf("done is %v at line %d", done, i+1)
		}
	}
	if total := c.Total(); total.ImagesPerSec != 150 || len(total.Trials) != 2 || c.Images != 27600 {
		t.Errorf("%+v of %d images", total, c.Images)
	}
}

func TestTwoTrialsWillDoWhenTheyAreVerySlow(t *testing.T) {
	c := newCollector[struct{}](Job{Requests: make([]map[string]any, 1), Trials: 6, Patience: -1})
	for i, line := range []string{ready, trial(1), trial(1)} {
		if done, err := c.hear(0, line); err != nil || done != (i == 2) {
			t.Fatalf("line %d: %v, %v", i+1, done, err)
		}
	}
}

func FuzzHear(f *testing.F) {
	f.Add(ready + "\n" + trial(5) + "\n" + trial(6))
	f.Fuzz(func(t *testing.T, output string) {
		c := newCollector[struct{}](Job{Requests: make([]map[string]any, 1), Trials: 2})
		for line := range strings.SplitSeq(output, "\n") {
			if done, _ := c.hear(0, line); done && (!(c.Total().ImagesPerSec > 0) || math.IsInf(c.Total().ImagesPerSec, 0)) {
				t.Fatalf("%+v", c.Measurement)
			}
		}
	})
}

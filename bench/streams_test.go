package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

func TestWarmTrialsKeepToThePartOfAStreamThatWasRead(t *testing.T) {
	var members []testkit.Member
	for i := range 50 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: make([]byte, 100)})
	}
	data := open(t, testkit.Files(t, map[string][]byte{"a.tgz": testkit.Compress(testkit.Tar(members...), "gzip")}))
	reader, err := data.NewReader()
	testkit.Check(t, err)
	s := &sampling{order: newOrder("chunk", data.Info(), data.Units(), 1), deadline: time.Now().Add(time.Hour), maxBytes: 300}
	s.readSpans(t.Context(), reader)
	spans, limit := s.warmSpans(8)
	warm := s.order.only(spans, 1)
	warm.limit = limit

	reader.Select(0, 0)
	f := feed{reader: reader, order: warm, spans: make([]span, 1), used: 1}
	var names []string
	for sample := (loader.Sample{}); len(names) < 5; {
		if _, err := f.next(&sample); !errors.Is(err, io.EOF) {
			names = append(names, sample.StoredName())
		}
	}
	if !slices.Equal(names, []string{"0.jpg", "1.jpg", "2.jpg", "0.jpg", "1.jpg"}) {
		t.Error(names)
	}
}

func TestAStoppedRunReturnsItsTrialsAndNoVerdict(t *testing.T) {
	data := open(t, testkit.Files(t, levels(9)))
	for stage, pipelineTrials := range map[string]int{"storage, warm": 0, "2 workers": 2} {
		ctx, stop := context.WithCancel(t.Context())
		config := quick(t)
		config.Demand, config.Workers, config.Trials = stated(100), []int{2}, 4
		config.Progress = func(p Progress) {
			if p.Stage == stage && p.Done > 0.5 {
				stop()
			}
		}
		r, err := Run(ctx, data, config)
		if !errors.Is(err, context.Canceled) || !r.Interrupted || r.Storage.Cold == nil || len(r.Pipeline.Trials) < pipelineTrials || r.Verdict != nil || result.Judge(r) != nil {
			t.Errorf("stopped in %s: %+v, %v", stage, r, err)
		}
		stop()
	}
}

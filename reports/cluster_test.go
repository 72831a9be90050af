package reports

import (
	"fmt"
	"html"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// changedCluster is a real result of 4 ranks, of which rank 2 loses out to the others, edited and judged again.
func changedCluster(t *testing.T, change func(*result.Result)) *result.Result {
	t.Helper()
	r := saved(t, "../bench/result/testdata/format1_ranks.json")
	change(r)
	r.Verdict = result.Judge(r)
	return r
}

func manyRanks(r *result.Result) {
	for rank := len(r.Ranks); rank < 64; rank++ {
		r.Ranks = append(r.Ranks, r.Ranks[1])
		r.Ranks[rank].Rank, r.Ranks[rank].Node = rank, fmt.Sprint("node", rank/8)
	}
	r.Cluster.Nodes, r.Cluster.Projection.Saturated, r.Cluster.Projection.Local = 8, false, false
}

var clusterCases = []struct {
	name   string
	change func(*result.Result)
}{
	{"four ranks", func(*result.Result) {}},
	{"a demand between the ranks' two rates", func(r *result.Result) { state(r, 700) }},
	{"a rank that is slow by itself", func(r *result.Result) {
		state(r, 700)
		r.Cluster.Stragglers[0].Cause, r.Ranks[2].Alone.Pipeline = "own", new(steady(101))
	}},
	{"ranks without demand", func(r *result.Result) { r.Demand = nil }},
}

func TestEveryReportOfSeveralRanksHasEachFigure(t *testing.T) {
	const hostile = "<b>*node*\x1b[2J"
	r := changedCluster(t, func(r *result.Result) { r.Ranks[2].Node = hostile })
	var page, markdown, text strings.Builder
	testkit.Check(t, HTML(&page, r))
	testkit.Check(t, CI(&markdown, "markdown", r))
	testkit.Check(t, Terminal{Verbose: true, Columns: 400}.Result(&text, r))
	for _, report := range []string{html.UnescapeString(page.String()), markdown.String(), text.String()} {
		testkit.WantText(t, report, "401", "999", "2: 100", "1 straggler", "446 img/s alone", "projection, not measured")
	}
	testkit.WantText(t, strings.Join(pictureNotes(r), ""), "2: 100", "1 straggler", "446 img/s alone", "projection, not measured")
	if strings.Contains(page.String(), "<b>*node") || strings.Contains(markdown.String(), "*node*") || strings.Contains(page.String()+markdown.String()+text.String(), "\x1b") {
		t.Error("a node's name did not stay text")
	}
}

func TestManyRanksAreSummedUpInTextAndAllDrawn(t *testing.T) {
	r := changedCluster(t, manyRanks)
	testkit.WantText(t, ranksLine(r), "64 on 8 nodes", "100 to 314 img/s each")
	testkit.WantText(t, projectionLine(r), "does not saturate below")
	// The right half of the picture has a stripe for each rank that keeps up.
	img, rows := picture(t, r), map[int]int{}
	for y := range img.Bounds().Dy() {
		stripes, within := 0, false
		for x := img.Bounds().Dx() / 2; x < img.Bounds().Dx(); x++ {
			blue := img.At(x, y) == supplyColour
			if blue && !within {
				stripes++
			}
			within = blue
		}
		rows[stripes]++
	}
	if bars := rankBars(r); rows[63] < 100 || len(bars) != 65 {
		t.Errorf("rows by their stripes: %v; %d bars", rows, len(bars))
	}
}

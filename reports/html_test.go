package reports

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/testkit"
)

var screenshots = flag.String("screenshots", "", "save each verdict's picture, and its page as Chromium shows it, in this folder")

const diagnosisPath = "../bench/result/testdata/format1_diagnosis.json"

func saved(t *testing.T, path string) *result.Result {
	t.Helper()
	r, err := result.Read(bytes.NewReader(testkit.Read(t, path)))
	testkit.Check(t, err)
	return r
}

func browser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("IOBOUND_TEST_CHROMIUM") == "" {
		t.Skip("chromium is not on the PATH")
	}
	testkit.Check(t, err)
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // it will not start as root otherwise
	}
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	return ctx
}

// screenHeight is a small laptop's, and a phone's.
const screenHeight = 740

func show(ctx context.Context, t *testing.T, path string, width int64, scheme string) {
	t.Helper()
	testkit.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, screenHeight), chromedp.Navigate("file://"+path)))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	testkit.Check(t, err)
}

// inspectPage gives what a reader would meet who opens every fold.
const inspectPage = `document.querySelectorAll("details").forEach(d => d.open = true), ({
	Text: document.body.innerText,
	Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
	Background: getComputedStyle(document.body).backgroundColor,
	Images: [...document.images].filter(i => i.naturalWidth > 0).length,
	Foreign: document.querySelectorAll("script, marquee, link, [href], [src]:not([src^='data:image/jpeg'])").length,
	Pipeline: document.querySelector(".fill.pipeline").getBoundingClientRect().width,
	Demand: document.querySelector(".fill.demand").getBoundingClientRect().width,
})`

type seen struct {
	Text, Background          string
	Overflow, Images, Foreign int
	Pipeline, Demand          float64
}

func TestThePageInChromium(t *testing.T) {
	t.Parallel()
	const hostile = `</title><script>document.title=1</script><marquee>"'&amp;`
	ctx, plain, nasty := browser(t), saved(t, diagnosisPath), saved(t, diagnosisPath)
	nasty.Dataset.Paths, nasty.Command, nasty.Warnings = []string{hostile + strings.Repeat("W", 500)}, []string{"iobound", hostile}, []string{hostile}
	nasty.Dataset.Profile.Thumbnails[0].Name, nasty.Dataset.Profile.Thumbnails[0].Label, nasty.Host.CPUModel = hostile, hostile, hostile
	for name, write := range map[string]func(io.Writer) error{
		"plain":    func(w io.Writer) error { return HTML(w, plain) },
		"hostile":  func(w io.Writer) error { return HTML(w, nasty) },
		"compared": Comparison{{"a.json", plain}, {hostile, saved(t, "../bench/result/testdata/format1_loader.json")}}.HTML,
	} {
		var page bytes.Buffer
		testkit.Check(t, write(&page))
		path := filepath.Join(testkit.Files(t, map[string][]byte{"report.html": page.Bytes()}), "report.html")
		for _, screen := range []struct {
			width              int64
			scheme, background string
		}{{1280, "light", "rgb(255, 255, 255)"}, {360, "dark", "rgb(22, 24, 28)"}} {
			show(ctx, t, path, screen.width, screen.scheme)
			got, err := chromedp.Run(ctx, chromedp.Evaluate[seen](inspectPage))
			testkit.Check(t, err)

			testkit.WantText(t, got.Text, answer(plain), plain.Verdict.Fixes[0].Setting, "Simulated training", "Where the time goes", workersTitle, "To repeat the run")
			if name != "plain" {
				testkit.WantText(t, got.Text, hostile)
			}
			scale := got.Pipeline / got.Demand * plain.Demand.ImagesPerSec / plain.Pipeline.ImagesPerSec
			if got.Text = ""; got.Overflow > 0 || got.Background != screen.background || got.Images != 12 || got.Foreign > 0 || scale < 0.98 || scale > 1.02 {
				t.Errorf("%s at %d pixels: %+v", name, screen.width, got)
			}
		}
	}
}

// firstScreen gives how far down the chart and the first fix reach, and by how much the page is too wide.
const firstScreen = `({
	Bottom: Math.max(0, ...[...document.querySelectorAll(".rates, .first > b")].map(e => e.getBoundingClientRect().bottom)),
	Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
})`

func TestTheChartAndTheFirstFixAreOnTheFirstScreen(t *testing.T) {
	t.Parallel()
	ctx := browser(t)
	for _, r := range namedResults(t) {
		var page bytes.Buffer
		testkit.Check(t, HTML(&page, r.Result))
		path := filepath.Join(testkit.Files(t, map[string][]byte{"report.html": page.Bytes()}), "report.html")
		show(ctx, t, path, 360, "light")
		got, err := chromedp.Run(ctx, chromedp.Evaluate[struct{ Bottom, Overflow float64 }](firstScreen))
		testkit.Check(t, err)
		if got.Bottom == 0 || got.Bottom > screenHeight || got.Overflow > 0 {
			t.Errorf("%s: %+v", r.Name, got)
		}
		if *screenshots != "" {
			saveScreenshots(ctx, t, path, r)
		}
	}
}

func saveScreenshots(ctx context.Context, t *testing.T, page string, r Named) {
	t.Helper()
	var picture bytes.Buffer
	testkit.Check(t, PNG(&picture, r.Result))
	testkit.Check(t, os.WriteFile(filepath.Join(*screenshots, r.Name+".png"), picture.Bytes(), 0o644))
	for _, width := range []int64{360, 1280} {
		for _, scheme := range []string{"light", "dark"} {
			show(ctx, t, page, width, scheme)
			shot, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
			testkit.Check(t, err)
			testkit.Check(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", r.Name, width, scheme)), shot, 0o644))
		}
	}
}

func TestEveryVerdictHasAPage(t *testing.T) {
	for _, r := range namedResults(t) {
		var page strings.Builder
		testkit.Check(t, HTML(&page, r.Result))
		for _, sign := range []string{"NaN", "ZgotmplZ", "%!", "\x1b"} {
			if strings.Contains(page.String(), sign) {
				t.Errorf("%s: the page has %q", r.Name, sign)
			}
		}
	}
}

func TestTheCommandToRepeatGivesAShellTheSameWords(t *testing.T) {
	words := []string{"a b", "it's", `$(echo no)`, "", "new\nline's \\", "猫*", "--gpus=0,1"}
	output, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s|' `+human.ShellLine(words)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(output) != want {
		t.Errorf("%q, %v", output, err)
	}
}

// report draws any file that opens, however it was edited.
func FuzzRedraw(f *testing.F) {
	for _, name := range []string{"format1.json", "format1_loader.json", "format1_ranks.json", "format1_trace.json"} {
		f.Add(testkit.Read(f, "../bench/result/testdata/"+name))
	}
	f.Add([]byte(`{"format": 1, "pipeline": {"images_per_sec": 1}, "storage": {"cold_detail": {}, "state": "cold"}, "demand": {"images_per_sec": 1}, "verdict": {}, "paced": {}}`))
	const sweep = `"pipeline": {"images_per_sec": 1, "sweep": [{}]}`
	f.Add([]byte(`{"format": 1, ` + sweep + `, "ranks": [{` + sweep + `}], "cluster": {"synchronous": {"images_per_sec": 1}, "alone": {"cold": {}, "pipeline": {}}, "projection": {}, "stragglers": [{}]}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := result.Read(bytes.NewReader(data))
		if err != nil {
			return
		}
		both := Comparison{{"a", r}, {"b", r}}
		for _, err := range []error{Text(io.Discard, r), Terminal{Verbose: true, Columns: 9}.Result(io.Discard, r), HTML(io.Discard, r), both.Text(io.Discard), both.HTML(io.Discard)} {
			testkit.Check(t, err)
		}
		// Drawing is slow, and it is the small inputs that lack parts. It may refuse a rate that cannot be plotted.
		if len(data) < 1000 {
			_ = PNG(io.Discard, r)
		}
	})
}

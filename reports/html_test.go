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

var screenshots = flag.String("screenshots", "", "save the pages as Chromium shows them in this folder")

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

// inspectPage gives what a reader would meet.
const inspectPage = `({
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
		}{{1200, "light", "rgb(255, 255, 255)"}, {360, "dark", "rgb(22, 24, 28)"}} {
			testkit.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(screen.width, 800), chromedp.Navigate("file://"+path)))
			_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: screen.scheme}}})
			testkit.Check(t, err)
			got, err := chromedp.Run(ctx, chromedp.Evaluate[seen](inspectPage))
			testkit.Check(t, err)

			testkit.WantText(t, got.Text, headline(plain), plain.Verdict.Fixes[0].Setting, "Timeline", "Where the time goes", "Pipeline by worker count", "To repeat the run")
			if name != "plain" {
				testkit.WantText(t, got.Text, hostile)
			}
			scale := got.Pipeline / got.Demand * plain.Demand.ImagesPerSec / plain.Pipeline.ImagesPerSec
			if got.Text = ""; got.Overflow > 0 || got.Background != screen.background || got.Images != 12 || got.Foreign > 0 || scale < 0.98 || scale > 1.02 {
				t.Errorf("%s at %d pixels: %+v", name, screen.width, got)
			}
			if *screenshots != "" {
				shot, err := chromedp.Run(ctx, chromedp.FullScreenshot(100))
				testkit.Check(t, err)
				testkit.Check(t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, screen.width)), shot, 0o644))
			}
		}
	}
}

func TestEveryVerdictHasAPage(t *testing.T) {
	for _, c := range cases {
		var page strings.Builder
		testkit.Check(t, HTML(&page, changed(t, c.change)))
		for _, sign := range []string{"NaN", "ZgotmplZ", "%!", "\x1b"} {
			if strings.Contains(page.String(), sign) {
				t.Errorf("%s: the page has %q", c.name, sign)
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
		for _, err := range []error{Text(io.Discard, r), HTML(io.Discard, r), both.Text(io.Discard), both.HTML(io.Discard)} {
			testkit.Check(t, err)
		}
		// Drawing is slow, and it is the small inputs that lack parts. It may refuse a rate that cannot be plotted.
		if len(data) < 1000 {
			_ = PNG(io.Discard, r)
		}
	})
}

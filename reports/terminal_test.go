package reports

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/testkit"
)

func TestEverySummaryFitsItsScreen(t *testing.T) {
	for _, r := range namedResults(t) {
		r.Warnings = slices.Repeat([]string{strings.Repeat("A long warning. ", 12)}, 9)
		if text := printed(t, Terminal{Page: "iobound-out/report.html"}, r.Result); strings.Count(text, "\n") > screenLines {
			t.Errorf("%s takes more than a screen:\n%s", r.Name, text)
		}
		for _, terminal := range []Terminal{{Columns: 50}, {Columns: 80}, {Columns: 80, Verbose: true}} {
			for line := range strings.Lines(printed(t, terminal, r.Result)) {
				if isPython := strings.Contains(line, " = iobound."); width(line) > terminal.Columns+1 && (!isPython || terminal.Columns >= defaultColumns) {
					t.Errorf("%s has a line wider than %d: %s", r.Name, terminal.Columns, line)
				}
			}
		}
	}
}

func TestColourOnlyAddsColour(t *testing.T) {
	codes := regexp.MustCompile("\x1b\\[[0-9;]+m")
	for _, r := range namedResults(t) {
		plain, coloured := printed(t, Terminal{}, r.Result), printed(t, Terminal{Colour: true}, r.Result)
		if strings.Contains(plain, "\x1b") || coloured == plain || codes.ReplaceAllString(coloured, "") != plain {
			t.Errorf("%s:\n%q\n%q", r.Name, plain, coloured)
		}
	}
}

func TestAJobOnTheCPUIsNeverCalledAGPU(t *testing.T) {
	for _, c := range jobCases {
		r := changedJob(t, c.change)
		if r.Demand != nil && r.Demand.GPUs > 0 {
			continue
		}
		var page strings.Builder
		testkit.Check(t, HTML(&page, r))
		if text := printed(t, Terminal{Verbose: true}, r); strings.Contains(text+page.String(), "GPU") {
			t.Errorf("%s:\n%s", c.name, text)
		}
	}
}

func TestAMinorWarningIsOnlyShownOnRequest(t *testing.T) {
	r := changed(t, func(r *result.Result) { r.Warnings, r.MinorWarnings = []string{"Major.", "Minor."}, []string{"Minor."} })
	if text := printed(t, Terminal{}, r); !strings.Contains(text, "Warning: Major.") || strings.Contains(text, "Minor.") {
		t.Error(text)
	}
	testkit.WantText(t, printed(t, Terminal{Verbose: true}, r), "Warning: Major.", "Warning: Minor.")
}

func TestALongCommandGivesAShellTheSameWords(t *testing.T) {
	words := []string{"iobound", "pack", "/data/my  photos/it's train", "--root", "a b", "new\nline's \\ x", "--to", "folder", "--resize", "256"}
	for columns := 10; columns < 100; columns += 9 {
		s := &screen{columns: columns}
		s.code("  ", human.ShellLine(words))
		output, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s|' `+s.text()).Output()
		if want := strings.Join(words, "|") + "|"; err != nil || string(output) != want || s.lines() < 2 && columns < 80 {
			t.Errorf("%s gives %q, %v", s.text(), output, err)
		}
	}
}

func TestTheSimulationIsLeftOutBesideTheUsersOwnLoader(t *testing.T) {
	r := saved(t, diagnosisPath)
	testkit.WantText(t, printed(t, Terminal{Verbose: true}, r), "simulated training")
	own(r, 300)
	r.Verdict = result.Judge(r)
	var page strings.Builder
	testkit.Check(t, HTML(&page, r))
	if all := strings.ToLower(printed(t, Terminal{Verbose: true}, r) + page.String()); strings.Contains(all, "simulated") {
		t.Error("iobound's own waits are shown beside a verdict on the user's loader")
	}
}

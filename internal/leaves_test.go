// Package internal holds only leaves: packages that every layer may import.
package internal

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestThesePackagesImportOnlyEachOtherAndTheResult(t *testing.T) {
	const module = "github.com/iobound/iobound/"
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./...").Output()
	testkit.Check(t, err)
	testkit.WantText(t, string(output), module+"internal/host")
	for line := range strings.Lines(string(output)) {
		if name, ours := strings.CutPrefix(strings.TrimSpace(line), module); ours && !strings.HasPrefix(name, "internal") && name != "bench/result" {
			t.Errorf("a package below internal imports %s; move it beside its users", name)
		}
	}
}

package python

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// unittest runs the files in tests/ that match a pattern.
func unittest(t *testing.T, python, pattern string) {
	t.Helper()
	// Reading them tells go test that its cached result depends on them.
	files, err := filepath.Glob("tests/*.py")
	testkit.Check(t, err)
	for _, file := range files {
		testkit.Read(t, file)
	}
	output, err := exec.CommandContext(t.Context(), python, "-B", "-m", "unittest", "discover", "-s", "tests", "-p", pattern).CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestThePackageInAPlainPython(t *testing.T) {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("there is no python3")
	}
	unittest(t, python, "test_*.py")
}

func TestThePackageWithPyTorch(t *testing.T) { unittest(t, testkit.Python(t), "torch_*.py") }

package python

import (
	"os"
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

func TestThePackageWithPyTorch(t *testing.T) {
	python := testkit.Python(t)
	program := filepath.Join(t.TempDir(), "iobound")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../cmd/iobound").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Setenv("IOBOUND_BINARY", program)
	t.Setenv("GLOO_SOCKET_IFNAME", "lo")
	t.Run("newest", func(t *testing.T) { unittest(t, python, "torch_*.py") })
	t.Run("oldest", func(t *testing.T) {
		oldest := os.Getenv("IOBOUND_TEST_OLDEST")
		if oldest == "" {
			t.Skip("IOBOUND_TEST_OLDEST is not set")
		}
		unittest(t, oldest, "torch_loader*.py")
	})
}

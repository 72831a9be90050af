package main

// These tests hold the program to what it has released: verbs, flags, exit statuses and JSON keys.
// They use only execute, so that they outlast any change inside. Never remove a line from testdata/released.

import (
	"context"
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
)

// releasedLines returns the lines of a file in testdata/released, without comments and empty lines.
func releasedLines(t *testing.T, name string) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(string(testkit.Read(t, filepath.Join("testdata/released", name)))) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		t.Fatalf("%s lists nothing", name)
	}
	return lines
}

// executeLine runs a command line that is split at its spaces.
func executeLine(ctx context.Context, line string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	status = execute(ctx, strings.Fields(line), &out, &errs)
	return status, out.String(), errs.String()
}

// inReleasedWorkspace moves to a new folder with small data sets and saved results.
func inReleasedWorkspace(t *testing.T) {
	t.Helper()
	const saved = "../../bench/result/testdata/"
	photo := testkit.Read(t, "../../decode/testdata/waves.jpg")
	t.Chdir(testkit.Files(t, map[string][]byte{
		"pets/cat/a.jpg":     photo,
		"pets/cat/b.jpg":     photo,
		"pets/dog/c.jpg":     photo,
		"pets/dog/d.jpg":     photo,
		"flawed/cat/a.jpg":   photo,
		"flawed/cat/cut.jpg": photo[:len(photo)/2],
		"flawed/dog/odd.png": photo,
		"baseline.json":      testkit.Read(t, saved+"format1_baseline.json"),
		"pass.json":          testkit.Read(t, saved+"format1_guard_pass.json"),
		"fail.json":          testkit.Read(t, saved+"format1_guard_fail.json"),
		"unlike.json":        testkit.Read(t, saved+"format1.json"),
	}))
}

func TestReleasedVerbsAreAccepted(t *testing.T) {
	for _, verb := range []string{"run", "inspect", "gpus", "pack", "report", "check", "completion", "help"} {
		// An unknown verb passes for DATA, and gets the help of the whole program.
		status, stdout, stderr := executeLine(t.Context(), verb+" --help")
		if status != 0 || !strings.Contains(stdout, "Usage:\n  iobound "+verb) {
			t.Errorf("iobound %s --help: status %d: %s%s", verb, status, stdout, stderr)
		}
	}
}

func TestReleasedFlagsAreAccepted(t *testing.T) {
	for _, line := range releasedLines(t, "flags.txt") {
		fields := strings.Fields(line)
		verbs, flag, values := fields[0], fields[1], fields[2:]
		for verb := range strings.SplitSeq(verbs, ",") {
			// With --help the flags are parsed and nothing runs.
			start := strings.TrimPrefix(verb, "(none)") + " --help " + flag
			status, _, stderr := executeLine(t.Context(), start)
			switch {
			case len(values) == 0 && status != 0:
				t.Errorf("iobound %s: status %d: %s", start, status, stderr)
			case len(values) > 0 && !strings.Contains(stderr, "needs an argument"):
				t.Errorf("iobound %s does not ask for a value: status %d: %s", start, status, stderr)
			}
			for _, value := range values {
				status, _, stderr := executeLine(t.Context(), start+" "+value)
				if status != 0 {
					t.Errorf("iobound %s %s: status %d: %s", start, value, status, stderr)
				}
			}
		}
	}
}

func TestReleasedExitStatuses(t *testing.T) {
	inReleasedWorkspace(t)
	for line, want := range map[string]int{
		"--version":                         0,
		"inspect --verify pets":             0,
		"report pass.json --format junit":   0,
		"check baseline.json pass.json":     0,
		"check baseline.json fail.json":     1,
		"check pass.json --min-rate 1e12":   1,
		"inspect --verify flawed":           1,
		"run pets --no-such-flag":           2,
		"run ./absent --test-io":            2,
		"check baseline.json absent.json":   2,
		"check baseline.json unlike.json":   3,
		"pack pets pets.rec --quality 1000": 2,
	} {
		status, _, stderr := executeLine(t.Context(), line)
		if status != want {
			t.Errorf("iobound %s: status %d, want %d: %s", line, status, want, stderr)
		}
	}

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	status, _, stderr := executeLine(ctx, "run pets --test-io --trials 1000000 --duration 10ms --batch-size 4")
	if status != 130 {
		t.Errorf("an interrupted run: status %d, want 130: %s", status, stderr)
	}
}

// keyTypes is a set of lines such as "pipeline.trials[].images integer".
type keyTypes map[string]bool

// addType adds the JSON keys of a Go type. A type that contains itself is listed once more, and no deeper.
func (keys keyTypes) addType(path string, typ reflect.Type, entered map[reflect.Type]int) {
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer:
		keys.addType(path, typ.Elem(), entered)
	case kind == reflect.String, typ == reflect.TypeFor[time.Time](), typ == reflect.TypeFor[[]byte]():
		keys[path+" string"] = true
	case kind == reflect.Bool:
		keys[path+" boolean"] = true
	case kind >= reflect.Int && kind <= reflect.Uint64:
		keys[path+" integer"] = true
	case kind == reflect.Float32, kind == reflect.Float64:
		keys[path+" number"] = true
	case kind == reflect.Slice, kind == reflect.Array:
		keys.addType(path+"[]", typ.Elem(), entered)
	case kind == reflect.Map:
		keys.addType(path+".*", typ.Elem(), entered)
	case kind == reflect.Struct && entered[typ] < 2:
		entered[typ]++
		keys.addFields(path, typ, entered)
		entered[typ]--
	}
}

func (keys keyTypes) addFields(path string, typ reflect.Type, entered map[reflect.Type]int) {
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			keys.addType(path, field.Type, entered)
		case name != "-" && field.IsExported():
			keys.addType(path+"."+name, field.Type, entered)
		}
	}
}

// addValue adds the keys of decoded JSON.
func (keys keyTypes) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			keys.addValue(path+"."+name, member)
		}
	case []any:
		keys[path+" array"] = true
		for _, element := range value {
			keys.addValue(path+"[]", element)
		}
	case string:
		keys[path+" string"] = true
	case float64:
		keys[path+" number"] = true
	case bool:
		keys[path+" boolean"] = true
	}
}

func (keys keyTypes) want(t *testing.T, released []string) {
	t.Helper()
	for _, line := range released {
		if !keys[line] {
			t.Errorf("a released key is gone, or has another type: %s", line)
		}
	}
}

func TestReleasedKeysOfAResult(t *testing.T) {
	keys := keyTypes{}
	keys.addType("", reflect.TypeFor[result.Result](), map[reflect.Type]int{})
	keys.want(t, releasedLines(t, "result.txt"))
}

func TestReleasedKeysArePrinted(t *testing.T) {
	const run = "run pets --json --trials 3 --duration 10ms --batch-size 4 --workers 1 --image-shape 3,16,16 "
	for _, test := range []struct {
		name, line string
		status     int
	}{
		{"run_decode_bound", run + "--gpu-rate 1e7 --out out", 0},
		{"run_gpu_bound", run + "--gpu-rate 1 --out out", 0},
		{"run_test_io", run + "--test-io 1", 0},
		{"inspect", "inspect pets --json", 0},
		{"inspect_verify", "inspect flawed --verify --json", 1},
		{"pack", "pack flawed flawed.rec --json", 0},
		{"check", "check baseline.json fail.json --json", 1},
		{"gpus", "gpus --json", 0},
	} {
		t.Run(test.name, func(t *testing.T) {
			released := releasedLines(t, test.name+".txt")
			inReleasedWorkspace(t)
			status, stdout, stderr := executeLine(t.Context(), test.line)
			if status != test.status {
				t.Fatalf("iobound %s: status %d: %s", test.line, status, stderr)
			}
			var printed any
			testkit.Check(t, json.Unmarshal([]byte(stdout), &printed))
			keys := keyTypes{}
			keys.addValue("", printed)
			keys.want(t, released)
		})
	}
}

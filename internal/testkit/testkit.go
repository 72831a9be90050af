// Package testkit makes the files that tests read.
package testkit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// Shared returns a path in the folder of public test files beside the clone, and skips the
// test where that folder is absent.
func Shared(tb testing.TB, path string) string {
	tb.Helper()
	_, here, _, _ := runtime.Caller(0)
	root := filepath.Join(filepath.Dir(here), "../../../shared/testdata")
	if _, err := os.Stat(root); err != nil {
		tb.Skip("../shared/testdata is absent")
	}
	return filepath.Join(root, path)
}

// Expected reads the right answers for a folder of the public test files, by relative path.
func Expected[T any](tb testing.TB, folder string) map[string]T {
	tb.Helper()
	var answers map[string]T
	Check(tb, json.Unmarshal(Read(tb, Shared(tb, folder+"/expected.json")), &answers))
	return answers
}

// Python returns a Python that has PyTorch and torchvision, and skips the test without one.
func Python(tb testing.TB) string {
	tb.Helper()
	python := os.Getenv("IOBOUND_TEST_PYTHON")
	if python == "" {
		tb.Skip("IOBOUND_TEST_PYTHON is not set")
	}
	return python
}

// Check ends the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// WantError fails the test unless the error mentions all the parts.
func WantError(tb testing.TB, err error, parts ...string) {
	tb.Helper()
	if err == nil {
		tb.Errorf("no error, want one that says %q", parts)
		return
	}
	WantText(tb, err.Error(), parts...)
}

// WantText fails the test unless the text holds all the parts, wherever its lines were wrapped.
func WantText(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	unwrapped := Unwrapped(text)
	for _, part := range parts {
		if !strings.Contains(text, part) && !strings.Contains(unwrapped, part) {
			tb.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// Unwrapped joins the lines of a text that was wrapped for a terminal.
func Unwrapped(text string) string { return strings.Join(strings.Fields(text), " ") }

// Read returns a file's bytes.
func Read(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	Check(tb, err)
	return data
}

// Files writes files to a new temporary folder, and returns that.
func Files(tb testing.TB, files map[string][]byte) string {
	tb.Helper()
	folder := tb.TempDir()
	for name, data := range files {
		path := filepath.Join(folder, name)
		Check(tb, os.MkdirAll(filepath.Dir(path), 0o755))
		Check(tb, os.WriteFile(path, data, 0o644))
	}
	return folder
}

// JPEG is an image of one grey level, which survives compression exactly and so tells images apart.
func JPEG(width, height int, level byte) []byte {
	img := image.NewGray(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(color.Gray{Y: level}), image.Point{}, draw.Src)
	var data bytes.Buffer
	if err := jpeg.Encode(&data, img, &jpeg.Options{Quality: 100}); err != nil {
		panic(err)
	}
	return data.Bytes()
}

// Levels makes the files of some JPEGs whose pixels equal their number.
func Levels(count int) map[string][]byte {
	files := map[string][]byte{}
	for i := range count {
		files[fmt.Sprintf("%03d.jpg", i)] = JPEG(16, 8, byte(i))
	}
	return files
}

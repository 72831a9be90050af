// Package dcn reads the experiment YAML of Deformable-ConvNets.
package dcn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
	"github.com/iobound/iobound/internal/yamlfile"
)

const (
	// HeadBytes of a file are what Is needs.
	HeadBytes = 4096
	maxSide   = 16384
	maxBatch  = 1 << 20
)

var ownKey = regexp.MustCompile(`(?m)^(MXNET_VERSION|SCALES|dataset|TRAIN) *:`)

// Experiment is what the file says of the data and the GPUs.
type Experiment struct {
	// Dataset is "PascalVOC", "coco" or "CityScape". Its Path is relative to the repository's top.
	Dataset string `json:"dataset"`
	Path    string `json:"dataset_path"`
	// Set and TestSet are image sets, joined by "+".
	Set     string `json:"image_set"`
	TestSet string `json:"test_image_set,omitempty"`
	// Scale is an image's short side, and the most for its long side.
	Scale       [2]int `json:"scales"`
	Flip        bool   `json:"flip"`
	BatchPerGPU int    `json:"batch_per_gpu"`
	GPUs        string `json:"gpus,omitempty"`
	// Unapplied names settings that change the work on an image, and that no recipe follows.
	Unapplied []string `json:"-"`
}

// Is tells an experiment by its name, or by the text that it starts with.
func Is(path string, text []byte) bool {
	return (yamlfile.HasEnding(path) || ownKey.Match(text)) && !yamlfile.IsUltralytics(path, text)
}

// IsFile is Is for a path, which may be anything.
func IsFile(path string) bool {
	if stat, err := os.Stat(path); err != nil || !stat.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	text, _ := io.ReadAll(textfile.NewReader(io.LimitReader(file, HeadBytes)))
	return !bytes.Contains(text, []byte{0}) && Is(path, text)
}

// Find reads the experiment that a data set's paths name, or returns nil if they name none. Zero nesting is the default limit.
func Find(paths []string, nesting int) (*Experiment, error) {
	if len(paths) != 1 || !IsFile(paths[0]) {
		return nil, nil
	}
	return ReadFile(paths[0], limit.Limits{Nesting: nesting}.Complete())
}

// ReadFile names the file in its errors.
func ReadFile(path string, limits limit.Limits) (*Experiment, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	e, err := Read(file, limits)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

// Read reads an experiment. What it leaves out has the default of Deformable-ConvNets.
func Read(from io.Reader, limits limit.Limits) (*Experiment, error) {
	top, err := yamlfile.Read(from, limits)
	if err != nil {
		return nil, err
	}
	return newExperiment(top)
}

func newExperiment(top *yaml.Node) (*Experiment, error) {
	text := func(keys ...string) string { return strings.Join(yamlfile.Scalars(yamlfile.Find(top, keys...)), ",") }
	isOn := func(value string) bool {
		return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
	}
	e := &Experiment{
		Dataset: cmp.Or(text("dataset", "dataset"), "PascalVOC"), Path: text("dataset", "dataset_path"), Set: text("dataset", "image_set"),
		TestSet: text("dataset", "test_image_set"), Flip: isOn(cmp.Or(text("TRAIN", "FLIP"), "true")), GPUs: text("gpus"),
	}
	if e.Set == "" || e.Path == "" {
		return nil, errors.New("the YAML has no dataset.image_set and dataset.dataset_path, as an experiment of Deformable-ConvNets has; give the data set itself")
	}
	batch := cmp.Or(text("TRAIN", "BATCH_IMAGES"), "2")
	if e.BatchPerGPU, _ = strconv.Atoi(batch); e.BatchPerGPU < 1 || e.BatchPerGPU > maxBatch {
		return nil, fmt.Errorf("line %d: TRAIN.BATCH_IMAGES is %.20s; give the images for each GPU, such as 1", yamlfile.Find(top, "TRAIN", "BATCH_IMAGES").Line, batch)
	}
	if isOn(text("TRAIN", "ENABLE_CROP")) {
		e.Unapplied = append(e.Unapplied, "TRAIN.ENABLE_CROP")
	}
	return e, e.readScale(yamlfile.Find(top, "SCALES"))
}

func (e *Experiment) readScale(node *yaml.Node) error {
	if e.Scale = [2]int{600, 1000}; node.IsZero() {
		return nil
	}
	// YAML reads Python's [(600, 1000)] as two pieces of text.
	sides := strings.Fields(strings.NewReplacer("(", " ", ")", " ", ",", " ").Replace(strings.Join(yamlfile.Scalars(node), " ")))
	if _, err := fmt.Sscan(strings.Join(sides, " "), &e.Scale[0], &e.Scale[1]); err != nil || len(sides)%2 != 0 || e.Scale[0] < 1 || e.Scale[1] < e.Scale[0] || e.Scale[1] > maxSide {
		return fmt.Errorf("line %d: SCALES must be a short side and the most for the long side, such as [600, 1000]", node.Line)
	}
	if len(sides) > 2 {
		e.Unapplied = append(e.Unapplied, "all SCALES but the first")
	}
	return nil
}

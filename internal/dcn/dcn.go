// Package dcn reads the experiment YAML of Deformable-ConvNets.
package dcn

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
)

const (
	// HeadBytes of a file are what Is needs.
	HeadBytes = 4096
	// maxBytes is a hundred times the size of a real one. The parser takes some hundred times that in memory.
	maxBytes = 512 << 10
	maxSide  = 16384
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

// document keeps scalars as text where YAML would take 2007_2012 for a number.
type document struct {
	GPUs    yaml.Node `yaml:"gpus"`
	Scales  yaml.Node `yaml:"SCALES"`
	Dataset struct {
		Dataset string `yaml:"dataset"`
		Path    string `yaml:"dataset_path"`
		Set     string `yaml:"image_set"`
		TestSet string `yaml:"test_image_set"`
	} `yaml:"dataset"`
	Train struct {
		Batch *int  `yaml:"BATCH_IMAGES"`
		Flip  *bool `yaml:"FLIP"`
		Crop  bool  `yaml:"ENABLE_CROP"`
	} `yaml:"TRAIN"`
}

// Is tells an experiment by its name, or by the text that it starts with.
func Is(path string, text []byte) bool {
	ending := strings.ToLower(filepath.Ext(path))
	return ending == ".yaml" || ending == ".yml" || ownKey.Match(text)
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
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(from), maxBytes+1))
	if err != nil {
		return nil, err
	} else if len(text) > maxBytes {
		return nil, errors.New("YAML of more than 512 KiB is no experiment; give a file from experiments/*/cfgs")
	}
	var top yaml.Node
	var doc document
	if err = yaml.NewDecoder(bytes.NewReader(text)).Decode(&top); err == nil {
		if err := limits.Nested(depth(&top) - 2); err != nil {
			return nil, err
		}
		err = top.Decode(&doc)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("not an experiment of Deformable-ConvNets (%.300s); repair it, or give the data set itself", strings.Join(strings.Fields(err.Error()), " "))
	}
	return doc.experiment()
}

func depth(node *yaml.Node) (deepest int) {
	for _, child := range node.Content {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

func (d *document) experiment() (*Experiment, error) {
	data := d.Dataset
	if data.Set == "" || data.Path == "" {
		return nil, errors.New("the YAML has no dataset.image_set and dataset.dataset_path, as an experiment of Deformable-ConvNets has; give the data set itself")
	}
	e := &Experiment{
		Dataset: cmp.Or(data.Dataset, "PascalVOC"), Path: data.Path, Set: data.Set, TestSet: data.TestSet,
		Flip: *cmp.Or(d.Train.Flip, new(true)), BatchPerGPU: *cmp.Or(d.Train.Batch, new(2)), GPUs: strings.Join(scalars(&d.GPUs), ","),
	}
	if e.BatchPerGPU < 1 || e.BatchPerGPU > 1<<20 {
		return nil, fmt.Errorf("TRAIN.BATCH_IMAGES is %d; give the images for each GPU, such as 1", e.BatchPerGPU)
	}
	if d.Train.Crop {
		e.Unapplied = append(e.Unapplied, "TRAIN.ENABLE_CROP")
	}
	return e, e.readScale(&d.Scales)
}

// scalars flattens nested lists.
func scalars(node *yaml.Node) (texts []string) {
	if node.Kind == yaml.AliasNode && node.Alias.Kind == yaml.ScalarNode {
		node = node.Alias
	}
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return []string{node.Value}
	}
	for _, child := range node.Content {
		texts = append(texts, scalars(child)...)
	}
	return texts
}

func (e *Experiment) readScale(node *yaml.Node) error {
	if e.Scale = [2]int{600, 1000}; node.IsZero() {
		return nil
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	// YAML reads Python's [(600, 1000)] as two pieces of text.
	sides := strings.Fields(strings.NewReplacer("(", " ", ")", " ", ",", " ").Replace(strings.Join(scalars(node), " ")))
	if _, err := fmt.Sscan(strings.Join(sides, " "), &e.Scale[0], &e.Scale[1]); err != nil || len(sides)%2 != 0 || e.Scale[0] < 1 || e.Scale[1] < e.Scale[0] || e.Scale[1] > maxSide {
		return fmt.Errorf("line %d: SCALES must be a short side and the most for the long side, such as [600, 1000]", node.Line)
	}
	if len(sides) > 2 {
		e.Unapplied = append(e.Unapplied, "all SCALES but the first")
	}
	return nil
}

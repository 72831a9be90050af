package yolo

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/yamlfile"
)

const (
	defaultSide = 640
	maxSide     = 16384
)

// splitKeys are the keys that name a split's images, with the split.
var splitKeys = [][2]string{{"train", "train"}, {"validation", "val"}, {"valid", "val"}, {"val", "val"}, {"test", "test"}, {"minival", "minival"}}

// config is what a data.yaml says. Its key download holds code, and is never looked at.
type config struct {
	path string
	// sets has the folders and lists of each split.
	sets map[string][]string
	// classes is zero if the file does not say. firstClass is empty if it gives no names.
	classes    int
	firstClass string
	side       int
	grey       bool
}

func readConfig(from io.Reader, limits limit.Limits) (*config, error) {
	top, err := yamlfile.Read(from, limits)
	if err != nil {
		return nil, err
	}
	text := func(key string) string { return strings.Join(yamlfile.Scalars(yamlfile.Find(top, key)), ",") }
	c := &config{path: slashed(text("path")), sets: map[string][]string{}, side: defaultSide, grey: text("channels") == "1"}
	for _, key := range splitKeys {
		if entries := entriesOf(yamlfile.Find(top, key[0])); entries != nil {
			c.sets[key[1]] = entries
		}
	}
	if len(c.sets) == 0 {
		return nil, errors.New("it has no train or val with the path of some images, as Ultralytics' data.yaml has; give that file, or the data set itself")
	}
	c.classes, _ = strconv.Atoi(text("nc"))
	c.readNames(yamlfile.Find(top, "names"))
	return c, c.readSide(yamlfile.Find(top, "imgsz"))
}

func slashed(path string) string { return strings.ReplaceAll(path, `\`, "/") }

// entriesOf takes a path, or a list of them.
func entriesOf(node *yaml.Node) []string {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	var entries []string
	for _, item := range items {
		item = yamlfile.Find(item)
		if item.Kind == yaml.ScalarNode && item.Tag != "!!null" && item.Tag != "!!bool" && item.Value != "" {
			entries = append(entries, slashed(item.Value))
		}
	}
	return entries
}

// readNames takes a list, or a mapping from the classes' numbers. It counts for more than nc.
func (c *config) readNames(node *yaml.Node) {
	switch {
	case len(node.Content) == 0:
	case node.Kind == yaml.MappingNode:
		c.classes = len(node.Content) / 2
		c.firstClass = node.Content[1].Value
	default:
		c.classes = len(node.Content)
		c.firstClass = node.Content[0].Value
	}
}

// readSide takes the longer of two sides, as training does.
func (c *config) readSide(node *yaml.Node) error {
	longest := 0
	for _, text := range yamlfile.Scalars(node) {
		side, err := strconv.Atoi(text)
		if err != nil || side < 1 || side > maxSide {
			return fmt.Errorf("line %d: imgsz must be 1 to %d pixels, such as 640", node.Line, maxSide)
		}
		longest = max(longest, side)
		c.side = longest
	}
	return nil
}

// Package yamlfile reads the small YAML files in which training code names its data.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/textfile"
)

// maxBytes is a hundred times the size of a usual one. The parser takes some hundred times that in memory.
const maxBytes = 512 << 10

var ultralyticsKey = regexp.MustCompile(`(?m)(^|\r|^\{|^ *")["']?(names|nc|train|val)["']? *:`)

// HasEnding reports whether a file is named as YAML.
func HasEnding(path string) bool {
	ending := strings.ToLower(filepath.Ext(path))
	return ending == ".yaml" || ending == ".yml"
}

// IsUltralytics tells Ultralytics' data.yaml by its ending, and by the text that it starts with.
func IsUltralytics(path string, text []byte) bool {
	return HasEnding(path) && ultralyticsKey.Match(text)
}

// Read parses a file. Nothing in it is executed, whatever its tags.
func Read(from io.Reader, limits limit.Limits) (*yaml.Node, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(from), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, errors.New("YAML of more than 512 KiB is not read; give the data set itself")
	}
	var top yaml.Node
	if err := yaml.Unmarshal(text, &top); err != nil {
		return nil, fmt.Errorf("%w; repair it, or give the data set itself", err)
	}
	return &top, limits.Nested(depth(&top) - 2)
}

func depth(node *yaml.Node) (deepest int) {
	for _, child := range node.Content {
		deepest = max(deepest, depth(child))
	}
	return deepest + 1
}

// Find returns an empty node where a key is absent. Of two the last counts, as in Python. Decoding
// into a struct would refuse those, and take half a minute to look for them among 50,000 keys.
func Find(node *yaml.Node, keys ...string) *yaml.Node {
	switch {
	case node.Kind == yaml.AliasNode:
		return Find(node.Alias, keys...)
	case node.Kind == yaml.DocumentNode && len(node.Content) > 0:
		return Find(node.Content[0], keys...)
	case len(keys) == 0:
		return node
	}
	for i := len(node.Content) - 2; i >= 0 && node.Kind == yaml.MappingNode; i -= 2 {
		if node.Content[i].Value == keys[0] {
			return Find(node.Content[i+1], keys[1:]...)
		}
	}
	return &yaml.Node{}
}

// Scalars flattens nested lists.
func Scalars(node *yaml.Node) (texts []string) {
	if node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return []string{node.Value}
	}
	for _, child := range node.Content {
		texts = append(texts, Scalars(child)...)
	}
	return texts
}

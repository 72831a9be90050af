package huggingface

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/iobound/iobound/loader/internal/format"
)

// cardConfig is an entry of configs, in the YAML at the top of a repository's README.md.
type cardConfig struct {
	Name    string    `yaml:"config_name"`
	Default bool      `yaml:"default"`
	Folder  string    `yaml:"data_dir"`
	Files   dataFiles `yaml:"data_files"`
}

// dataFiles is a pattern, a list of them, or a list of splits with theirs.
type dataFiles []splitFiles

type splitFiles struct {
	Split    string   `yaml:"split"`
	Patterns patterns `yaml:"path"`
}

func (d *dataFiles) UnmarshalYAML(node *yaml.Node) error {
	var all patterns
	if node.Decode(&all) == nil {
		*d = dataFiles{{Split: "train", Patterns: all}}
		return nil
	}
	return node.Decode((*[]splitFiles)(d))
}

type patterns []string

func (p *patterns) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*p = patterns{node.Value}
		return nil
	}
	return node.Decode((*[]string)(p))
}

// parseCard returns no configs for a card that it cannot read, since the files' names then tell the splits.
func parseCard(card []byte) []cardConfig {
	card = bytes.TrimLeft(bytes.TrimPrefix(card, []byte("\ufeff")), " \r\n")
	card, opens := bytes.CutPrefix(card, []byte("---"))
	card, _, closes := bytes.Cut(card, []byte("\n---"))
	var head struct {
		Configs []cardConfig `yaml:"configs"`
	}
	if !opens || !closes || yaml.Unmarshal(card, &head) != nil {
		return nil
	}
	return head.Configs
}

// chooseByCard returns the shards of the default config, or else of the first that was downloaded. It returns nil if no card names any.
func (t *tree) chooseByCard(ctx context.Context, info *format.Info) []shard {
	// In the Hub's cache the card is in the one snapshot.
	folder, found := "", false
	for candidate := range t.cards {
		holdsAll := !slices.ContainsFunc(t.shards, func(path string) bool { return !strings.HasPrefix(path, t.root+candidate) })
		if holdsAll && (!found || len(candidate) < len(folder)) {
			folder, found = candidate, true
		}
	}
	if !found {
		return nil
	}
	configs := parseCard(t.read(ctx, folder+"README.md"))
	slices.SortStableFunc(configs, func(a, b cardConfig) int { return cmp.Compare(b.preference(), a.preference()) })
	var names []string
	for _, c := range configs {
		names = append(names, c.Name)
	}
	for i, c := range configs {
		shards := c.match(t.root+folder, t.shards)
		if shards == nil {
			continue
		}
		if i > 0 || len(configs) > 1 && c.preference() == 0 {
			info.Warnf("The card lists several configs (%s), and %s is read. For another, give its folder or its files.", format.Listed(names), c.Name)
		} else if len(configs) > 1 {
			info.Understand("Of the card's configs (" + format.Listed(names) + "), the default is read; for another, give its folder or its files.")
		}
		return shards
	}
	return nil
}

func (c cardConfig) preference() int {
	switch {
	case c.Default:
		return 2
	case c.Name == "default":
		return 1
	}
	return 0
}

func (c cardConfig) match(root string, paths []string) (shards []shard) {
	files := c.Files
	if files == nil && c.Folder != "" {
		files = dataFiles{{Patterns: patterns{"**"}}}
	}
	for _, f := range files {
		globs := make([]string, len(f.Patterns))
		for i, pattern := range f.Patterns {
			globs[i] = globToRegexp.Replace(regexp.QuoteMeta(filepath.Join(c.Folder, pattern)))
		}
		wanted, err := regexp.Compile("^(" + strings.Join(globs, "|") + ")$")
		if err != nil {
			return nil
		}
		for _, path := range paths {
			if wanted.MatchString(strings.TrimPrefix(path, root)) {
				shards = append(shards, shard{path: path, split: cmp.Or(f.Split, namedShard(path).split)})
			}
		}
	}
	return shards
}

// globToRegexp is for a pattern that has been quoted.
var globToRegexp = strings.NewReplacer(`\*\*/`, `(.*/)?`, `\*\*`, `.*`, `\*`, `[^/]*`, `\?`, `[^/]`, `\[!`, `[^`, `\[`, `[`, `\]`, `]`)

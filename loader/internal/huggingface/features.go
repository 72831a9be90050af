package huggingface

import (
	"encoding/json"
	"slices"
)

// feature is a node of the JSON in which the datasets library describes columns. It may be nil.
type feature map[string]any

func parseFeatures(text string) feature {
	var metadata struct {
		Info struct {
			Features feature `json:"features"`
		} `json:"info"`
	}
	_ = json.Unmarshal([]byte(text), &metadata) // without it, the columns are told from their values
	return metadata.Info.Features
}

// at returns the feature of a column or a field, or that of its items if it is a list.
func (f feature) at(path []string) feature {
	for _, name := range path {
		f = itemOf(f[name])
	}
	return f
}

func itemOf(node any) feature {
	switch node := node.(type) {
	case []any:
		if len(node) == 1 {
			return itemOf(node[0])
		}
	case map[string]any:
		if slices.Contains([]string{"Sequence", "List", "LargeList"}, feature(node).typeName()) {
			return itemOf(node["feature"])
		}
		return node
	}
	return nil
}

func (f feature) typeName() string {
	name, _ := f["_type"].(string)
	return name
}

// classNames are those of a ClassLabel.
func (f feature) classNames() []string {
	list, _ := f["names"].([]any)
	var names []string
	for _, item := range list {
		name, _ := item.(string)
		names = append(names, name)
	}
	return names
}

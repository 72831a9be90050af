package tar

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

// maxJSONBytes is far above a sample's metadata. A larger member holds outlines or the like.
const maxJSONBytes = 1 << 20

// labelKeys are those that hold a label. The likeliest come first.
var labelKeys = []string{"label", "labels", "cls", "class", "label_id", "class_id", "class_idx", "class_index", "target", "category_id"}

// pythonNumber matches what Python writes, and JSON does not allow.
var pythonNumber = regexp.MustCompile(`([:,\[]\s*)(NaN|-?Infinity)\b`)

func isJSON(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }

// parseJSONLabel returns the first label that is made of numbers, and its key. Most members have none, and are not parsed.
func parseJSONLabel(name string, text []byte) (l label, key *string) {
	if !mentionsLabel(text) {
		return label{}, nil
	}
	fields, err := parseObject(bytes.TrimPrefix(text, []byte("\ufeff")))
	if err != nil {
		return label{err: fmt.Errorf("%s is not valid JSON (%w); write it again", name, err)}, nil
	}
	for i, key := range labelKeys {
		value := fields[key]
		if value == nil {
			continue
		}
		if values, ok := numbersOf(value); ok {
			return label{values: values}, &labelKeys[i]
		}
		if l.err == nil {
			l.err = fmt.Errorf("%s has %+q for %q, which is no number; write the class's number there, or in a .cls member", name, human.Clip(fmt.Sprint(value), 40), key)
		}
	}
	return l, nil
}

func mentionsLabel(text []byte) bool {
	return slices.ContainsFunc([]string{`"label`, `"cl`, `"target"`, `"category_id"`}, func(start string) bool { return bytes.Contains(text, []byte(start)) })
}

// parseObject returns no fields for JSON of another kind, such as a list of boxes.
func parseObject(text []byte) (map[string]any, error) {
	var value any
	err := json.Unmarshal(text, &value)
	if err != nil {
		err = json.Unmarshal(pythonNumber.ReplaceAll(text, []byte("${1}null")), &value)
	}
	fields, _ := value.(map[string]any)
	return fields, err
}

func numbersOf(value any) (numbers []float64, ok bool) {
	switch value := value.(type) {
	case float64:
		return []float64{value}, true
	case bool:
		if value {
			return []float64{1}, true
		}
		return []float64{0}, true
	case string:
		l := parseLabel("", value)
		return l.values, l.values != nil
	case []any:
		for _, item := range value {
			number, isNumber := item.(float64)
			if !isNumber {
				return nil, false
			}
			numbers = append(numbers, number)
		}
		return numbers, true
	}
	return nil, false
}

// Package jsonrow reads a JSON object that describes one sample, as Python writes it.
package jsonrow

import (
	"bytes"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// labelKeys are those that hold a label. The likeliest come first.
var labelKeys = []string{"label", "labels", "cls", "class", "label_id", "class_id", "class_idx", "class_index", "target", "category_id"}

// pythonNumber matches what Python writes, and JSON does not allow.
var pythonNumber = regexp.MustCompile(`([:,\[]\s*)(NaN|-?Infinity)\b`)

// Row is an object's values by their keys.
type Row map[string]any

// Parse returns nil for JSON of another kind, such as a list of boxes.
func Parse(text []byte) (Row, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	var value any
	err := json.Unmarshal(text, &value)
	if err != nil {
		err = json.Unmarshal(pythonNumber.ReplaceAll(text, []byte("${1}null")), &value)
	}
	row, _ := value.(map[string]any)
	return row, err
}

// MayHaveLabel is far quicker than Parse.
func MayHaveLabel(text []byte) bool {
	return slices.ContainsFunc([]string{`"label`, `"cl`, `"target"`, `"category_id"`}, func(start string) bool { return bytes.Contains(text, []byte(start)) })
}

var boxKey = regexp.MustCompile(`"b?box(es)?"\s*:\s*[\[{]`)

// NamesBoxes reports whether the text has a list or an object under a usual key for boxes, at any depth.
func NamesBoxes(text []byte) bool { return bytes.Contains(text, []byte("box")) && boxKey.Match(text) }

// Label is a row's label. Its zero value is none.
type Label struct {
	Key string
	// Other is the key's value if that is not made of Numbers, such as a class's name.
	Numbers []float64
	Other   any
}

// Label returns the likeliest label that is made of numbers, or else the likeliest of any kind.
func (r Row) Label() Label {
	var l Label
	for _, key := range labelKeys {
		value := r[key]
		if numbers, ok := numbersOf(value); ok {
			return Label{Key: key, Numbers: numbers}
		}
		if value != nil && l.Key == "" {
			l = Label{Key: key, Other: value}
		}
	}
	return l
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
		number, err := strconv.ParseFloat(value, 64)
		return []float64{number}, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) && !strings.Contains(value, "_")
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

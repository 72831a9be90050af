package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/internal/gpu"
)

// parsed is a flag whose text a function checks and stores, so that a wrong value is reported
// with the flag's name.
type parsed struct {
	kind, text string
	store      func(string) error
}

func (p *parsed) String() string { return p.text }
func (p *parsed) Type() string   { return p.kind }

func (p *parsed) Set(text string) error {
	p.text = text
	return p.store(strings.TrimSpace(text))
}

func count(into *int) pflag.Value {
	return &parsed{kind: "N", store: func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < 1 {
			return errors.New("give a whole number above 0")
		}
		return nil
	}}
}

var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)

// ungrouped drops the commas of a number as iobound prints it.
func ungrouped(text string) string {
	if thousands.MatchString(text) {
		return strings.ReplaceAll(text, ",", "")
	}
	return text
}

func rate(into *float64) pflag.Value {
	return &parsed{kind: "N", store: func(text string) (err error) {
		if *into, err = strconv.ParseFloat(ungrouped(text), 64); err != nil || !(*into >= 1e-6 && *into <= 1e15) {
			return errors.New("give images/sec as a number above 0, such as 4500")
		}
		return nil
	}}
}

// duration takes a bare number as seconds.
func duration(into *time.Duration) pflag.Value {
	return &parsed{kind: "TIME", store: func(text string) (err error) {
		if *into, err = time.ParseDuration(text); err != nil {
			*into, err = time.ParseDuration(text + "s")
		}
		if err != nil || *into < time.Millisecond {
			return errors.New("give a time of 1ms or more, such as 2s")
		}
		return nil
	}}
}

func choice(into *string, names ...string) pflag.Value {
	return &parsed{kind: "NAME", store: func(text string) error {
		if *into = text; !slices.Contains(names, text) {
			return fmt.Errorf("use one of %s", strings.Join(names, ", "))
		}
		return nil
	}}
}

// numbers takes a list with commas. want describes a good one, and valid checks it.
func numbers[T int | float32](into *[]T, kind, want string, valid func([]T) bool) pflag.Value {
	return &parsed{kind: kind, store: func(text string) error {
		*into = nil
		for field := range strings.SplitSeq(strings.Trim(text, "()"), ",") {
			value, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
			_, whole := any(T(0)).(int)
			if err != nil || !(math.Abs(value) < 1e9) || whole && value != math.Trunc(value) {
				return errors.New("give " + want)
			}
			*into = append(*into, T(value))
		}
		if !valid(*into) {
			return errors.New("give " + want)
		}
		return nil
	}}
}

// checked keeps text as it was typed, if it can be parsed.
func checked[T any](into *string, kind string, parse func(string) (T, error)) pflag.Value {
	return &parsed{kind: kind, store: func(text string) error {
		*into = text
		_, err := parse(text)
		return err
	}}
}

func gpuList(into *gpu.Choice) pflag.Value {
	return &parsed{kind: "IDS", store: func(text string) (err error) {
		*into, err = gpu.ParseChoice(text)
		return err
	}}
}

// joinMATLABList puts "--gpus [1 2]" together again, where it was typed without quotes.
func joinMATLABList(args []string) []string {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		if !strings.HasPrefix(arg, "--gpus=[") && (i == 0 || args[i-1] != "--gpus" || !strings.HasPrefix(arg, "[")) {
			continue
		}
		if n := slices.IndexFunc(args[i:], func(arg string) bool { return strings.HasSuffix(arg, "]") }); n > 0 {
			return slices.Concat(args[:i], []string{strings.Join(args[i:i+n+1], " ")}, args[i+n+1:])
		}
	}
	return args
}

// filled refuses an empty text, which an unset shell variable leaves, and which would pass for no flag at all.
func filled(into *string, kind string) pflag.Value {
	return &parsed{kind: kind, store: func(text string) error {
		if *into = text; text == "" {
			return errors.New("it is empty; give a value, or leave the flag out")
		}
		return nil
	}}
}

// switches are the flags that MXNet gives an integer. Here they also work bare.
var switches = []string{"test-io", "random-crop", "random-mirror", "random-resized-crop", "use-imagenet-data-augmentation", "benchmark"}

func parseSwitch(text string) (bool, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return n != 0, nil
	}
	if text = strings.ToLower(text); text == "true" || text == "false" {
		return text == "true", nil
	}
	return false, errors.New("give 1 or 0")
}

func addSwitch(flags *pflag.FlagSet, into *bool, name, usage string) {
	value := &parsed{kind: "", store: func(text string) (err error) {
		*into, err = parseSwitch(text)
		return err
	}}
	flags.VarPF(value, name, "", usage).NoOptDefVal = "1"
}

// joinSwitchValues turns "--test-io 0" into "--test-io=0". pflag would take the 0 for a path.
func joinSwitchValues(args []string) []string {
	joined := make([]string, 0, len(args))
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(joined, args[i:]...)
		}
		name, isFlag := strings.CutPrefix(strings.ReplaceAll(arg, "_", "-"), "--")
		if isFlag && slices.Contains(switches, name) && i+1 < len(args) {
			if _, err := parseSwitch(args[i+1]); err == nil {
				i++
				arg += "=" + args[i]
			}
		}
		joined = append(joined, arg)
	}
	return joined
}

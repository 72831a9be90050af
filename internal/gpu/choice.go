package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

const maxID = 1023

// Choice is the GPUs that a user named. The zero value names none, and so means all that are visible.
type Choice struct {
	// IDs are CUDA's, from 0, however they were typed.
	IDs []int
	// Origin says where they were read, if they were not typed.
	Origin string
	matlab bool
}

// ParseChoice reads CUDA's "0,1", or MATLAB's "[1 2]", "[1,2]" or "[1:2]", which count from 1.
func ParseChoice(text string) (Choice, error) {
	var c Choice
	text = strings.TrimSpace(text)
	fields, first := strings.Split(strings.Trim(text, "()"), ","), 0
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		c.matlab, first = true, 1
		fields = strings.FieldsFunc(text[1:len(text)-1], func(r rune) bool { return strings.ContainsRune(", ;\t", r) })
	} else if text == "" {
		return c, nil // MXNet's default
	}
	for _, field := range fields {
		from, to, isRange := strings.Cut(field, ":")
		if !isRange {
			to = from
		}
		low, high := wholeNumber(from), wholeNumber(to)
		if low == 0 && c.matlab {
			return c, errors.New("ids in brackets are MATLAB's, which count from 1: give [1 2], or CUDA's 0,1 without brackets")
		}
		if low < 0 || high < low || isRange && !c.matlab {
			return c, errChoice
		}
		for id := low - first; id <= high-first; id++ {
			if slices.Contains(c.IDs, id) {
				return c, errChoice
			}
			c.IDs = append(c.IDs, id)
		}
	}
	return c, nil
}

// ChoiceInFile is ParseChoice for the value of a file's key "gpus".
func ChoiceInFile(path, text string) (Choice, error) {
	choice, err := ParseChoice(text)
	if err != nil {
		return choice, fmt.Errorf("%s: gpus is %+q; %w", path, text, err)
	}
	choice.Origin = fmt.Sprintf("%s: gpus '%s'", path, text)
	return choice, nil
}

// Warning says what is wrong with a choice, for work that needs no GPU itself. It also says if ids
// from a file could not be checked, since the user has not seen them being asked for.
func (m Machine) Warning(c Choice) string {
	if c.Origin != "" && c.IDs != nil && m.CUDAErr != nil {
		return fmt.Sprintf("%s could not be checked, as no GPU can be seen here: %v.", c.Origin, m.CUDAErr)
	}
	if err := m.Check(c); err != nil {
		return err.Error() + "."
	}
	return ""
}

var errChoice = errors.New("give different ids that count from 0, such as 0,1, or MATLAB's, which count from 1, such as '[1 2]'")

// wholeNumber is -1 for anything that cannot be an id.
func wholeNumber(text string) int {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(value >= 0 && value <= maxID) || value != math.Trunc(value) {
		return -1
	}
	return int(value)
}

// spell writes CUDA's ids in the way that the choice was typed.
func (c Choice) spell(ids []int) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		if c.matlab {
			id++
		}
		words[i] = strconv.Itoa(id)
	}
	if c.matlab {
		return "'[" + strings.Join(words, " ") + "]'"
	}
	return strings.Join(words, ",")
}

// Chosen gives the CUDA ids that a choice stands for.
func (m Machine) Chosen(c Choice) []int {
	if c.IDs != nil {
		return c.IDs
	}
	var ids []int
	for id := range m.Visible {
		ids = append(ids, id)
	}
	return ids
}

// Check says what is visible and what to type, if a choice names a GPU that CUDA does not see.
// Where CUDA could not be asked, nothing is known to be wrong.
func (m Machine) Check(c Choice) error {
	if answered := m.CUDAErr == nil; !answered || c.IDs == nil || slices.Max(c.IDs) < m.Visible {
		return nil
	}
	problem := cmp.Or(c.Origin, "--gpus "+c.spell(c.IDs)) + " names a GPU that is not there: "
	hiding := m.hiding()
	if hiding != "" {
		hiding = " (" + hiding + ")"
	}
	if m.Visible == 0 {
		return errors.New(problem + "CUDA sees none" + hiding + "; iobound gpus lists what is installed")
	}
	var seen []string
	for id, d := range m.Devices[:m.Visible] {
		seen = append(seen, fmt.Sprintf("%s (%s)", strings.Trim(c.spell([]int{id}), "'[]"), d.Name))
	}
	fix := m.Chosen(Choice{})[:min(m.Visible, len(c.IDs))]
	if meant := m.bySMIID(c.IDs); meant != nil && !c.matlab {
		fix, hiding = meant, hiding+", and those are nvidia-smi's ids, not CUDA's"
	}
	return fmt.Errorf("%sCUDA sees %s, %s%s; type --gpus %s", problem, human.Count(m.Visible, "GPU"), strings.Join(seen, ", "), hiding, c.spell(fix))
}

// bySMIID turns nvidia-smi's ids into CUDA's, or gives nil unless all are visible.
func (m Machine) bySMIID(smiIDs []int) (ids []int) {
	for _, smiID := range smiIDs {
		id := slices.IndexFunc(m.Devices[:m.Visible], func(d Device) bool { return d.SMIID != nil && *d.SMIID == smiID })
		if id < 0 {
			return nil
		}
		ids = append(ids, id)
	}
	return ids
}

// Idle parts GPUs into those that may be measured and, in words, those that another process is using.
func (m Machine) Idle(ids []int) (idle []int, busy []string) {
	for _, id := range ids {
		if id < m.Visible && m.Devices[id].InUse() != "" {
			busy = append(busy, fmt.Sprintf("GPU %d %s", id, m.Devices[id].InUse()))
		} else {
			idle = append(idle, id)
		}
	}
	return idle, busy
}

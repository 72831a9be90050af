package columnar_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader/internal/columnar"
)

func TestAnEndlessListIsRefused(t *testing.T) {
	for size, message := range map[int]string{0: "more than 1,048,576 values", 1000: "--max-inflated-size"} {
		var cell columnar.Cell
		limits := limit.Limits{InflatedBytes: 1 << 20}
		v, err := cell.Add(limits)
		for ; err == nil; v, err = cell.Add(limits) {
			v.Bytes = make([]byte, size)
		}
		testkit.WantError(t, err, message)
	}
}

func TestAFalseSizeCostsLittleMemory(t *testing.T) {
	buffer, err := columnar.ReadBytes(strings.NewReader("short"), nil, 1<<40)
	if !errors.Is(err, columnar.ErrDamaged) || cap(buffer) > 8<<20 {
		t.Errorf("a buffer of %d bytes: %v", cap(buffer), err)
	}
}

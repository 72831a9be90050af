package gpu

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/iobound/iobound/internal/testkit"
)

const notSupported = 3

// These are the handles of a whole card, of a card with MIG, and of that one's slices.
const (
	wholeCard = iota + 1
	slicedCard
	busySlice
	idleSlice
)

func uuidOf(handle uintptr) string {
	return fmt.Sprintf("%02x000000-0000-0000-0000-000000000000", handle)
}

// slicedMachine answers as the headers say that NVML and CUDA do, to a process that sees one of the handles.
type slicedMachine struct {
	Driver
	sees uintptr
}

func (m slicedMachine) Visible() ([]Device, error) {
	answer := func(handle uintptr) func(*[16]byte, int32) int32 {
		return func(uuid *[16]byte, _ int32) int32 { uuid[0] = byte(handle); return 0 }
	}
	c := cuda{uuid: answer(min(m.sees, slicedCard)), sliceUUID: answer(m.sees)}
	return []Device{{UUID: c.readUUID(0), MemoryBytes: new(int64(10e9))}}, nil
}

func (slicedMachine) Installed() ([]Device, error) {
	text := func(handle uintptr, buffer *byte, size uint32) int32 {
		prefix := cardPrefix
		if handle > slicedCard {
			prefix = migPrefix
		}
		copy(unsafe.Slice(buffer, size), prefix+uuidOf(handle))
		return 0
	}
	n := nvml{
		count:     func(count *uint32) int32 { *count = 2; return 0 },
		handle:    func(index uint32, card *uintptr) int32 { *card = uintptr(index + 1); return 0 },
		maxSlices: func(_ uintptr, count *uint32) int32 { *count = 7; return 0 },
		slice: func(card uintptr, index uint32, slice *uintptr) int32 {
			*slice = map[uint32]uintptr{0: busySlice, 4: idleSlice}[index]
			if card != slicedCard || *slice == 0 {
				return notSupported
			}
			return 0
		},
		name: text,
		uuid: text,
		memory1: func(handle uintptr, memory *nvmlMemory1) int32 {
			if handle == wholeCard {
				return notSupported // as on an integrated GPU
			}
			memory.total = 20e9
			if handle != idleSlice {
				memory.used = 9e9
			}
			return 0
		},
		utilisation: func(uintptr, *nvmlUtilisation) int32 { return notSupported },
		processes1:  func(_ uintptr, count *uint32, _ *nvmlProcess1) int32 { *count = 0; return 0 },
	}
	return n.list()
}

func TestMIGSlicesAreSeparateGPUs(t *testing.T) {
	for sees, want := range map[uintptr]string{
		wholeCard: cardPrefix + uuidOf(wholeCard) + " 0 10000000000 ",
		busySlice: migPrefix + uuidOf(busySlice) + " 1 20000000000 holds 9 GB of another process",
		idleSlice: migPrefix + uuidOf(idleSlice) + " 1 20000000000 ",
	} {
		driver := slicedMachine{sees: sees}
		m, err := List(t.Context(), driver)
		testkit.Check(t, err)
		d := m.Devices[0]
		if got := fmt.Sprintf("%s %d %d %s", d.UUID, *d.SMIID, *d.MemoryBytes, d.InUse()); got != want || len(m.Devices) != 3 {
			t.Errorf("%q of %d GPUs, want %q of 3", got, len(m.Devices), want)
		}
		if alone, _ := driver.Visible(); alone[0].UUID != d.UUID {
			t.Errorf("without NVML it is %s, and with it %s", alone[0].UUID, d.UUID)
		}
		testkit.WantText(t, strings.Join(m.Notes(), " "), "CUDA_VISIBLE_DEVICES=MIG-")
	}
}

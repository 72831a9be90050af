//go:build !noasm

package fastjpeg

import (
	"image"
	"math/rand/v2"
	"testing"

	"github.com/iobound/iobound/internal/libjpeg"
)

// The portable twin checks every index. So where both leave the same machine, the assembly kept within bounds too.
func TestTheAssemblyLeavesTheSameMachineAsItsTwin(t *testing.T) {
	if !useAssembly {
		t.Skip("this CPU cannot run the assembly")
	}
	rng := rand.New(rand.NewPCG(4, 4))
	d, twin := NewDecoder(), new(machine)
	for round := range *rounds {
		count := 1 + round%Lanes
		for i := 0; i < count; {
			h, ok := Parse(damage(rng, randomFile(rng, image.Pt(48, 96))))
			if !ok || h.Width != 48 || h.Height != 96 {
				continue
			}
			crop, _ := h.Crop(libjpeg.Request{Reduce: 1, X: 20, Y: 40, Width: 9, Height: 56})
			if d.tasks[i].start(&d.machine.lanes[i], &crop, &d.builder) == running {
				i++
			}
		}
		for state := running; state == running; {
			*twin = *d.machine
			got, want := d.machine.run(count), twin.runGo(count)
			if got != want || *twin != *d.machine {
				t.Fatalf("round %d: lane %d stopped, and lane %d in the twin, or their machines differ", round, got, want)
			}
			state = d.tasks[got].resume(&d.machine.lanes[got])
		}
	}
}

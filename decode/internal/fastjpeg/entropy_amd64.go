//go:build !noasm

package fastjpeg

import "golang.org/x/sys/cpu"

// Every CPU with these also has MOVBE.
var useAssembly = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// Accelerated reports whether this CPU runs the assembly. The portable code is slower than libjpeg-turbo.
func Accelerated() bool { return useAssembly }

func (m *machine) run(count int) (stopped int) {
	if !useAssembly {
		return m.runGo(count)
	}
	return [...]func(*machine) int{1: run1, 2: run2, 3: run3, 4: run4}[count](m)
}

// These are runGo for each number of lanes.
func run1(m *machine) (stopped int)
func run2(m *machine) (stopped int)
func run3(m *machine) (stopped int)
func run4(m *machine) (stopped int)

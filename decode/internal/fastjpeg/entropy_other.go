//go:build !amd64 || noasm

package fastjpeg

// Accelerated reports whether this CPU runs the assembly. The portable code is slower than libjpeg-turbo.
func Accelerated() bool { return false }

func (m *machine) run(count int) (stopped int) { return m.runGo(count) }

package gpu

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ebitengine/purego"
)

// Installed is this machine's driver. Tests replace it.
var Installed Driver = system{}

type system struct{}

// library binds the functions of a shared library, and remembers those that it lacks.
type library struct {
	name   string
	handle uintptr
	err    error
}

func openLibrary(name string) (*library, error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("%w (%s does not load)", ErrNoDriver, name)
	}
	return &library{name: name, handle: handle}, nil
}

// optional leaves the function nil if the library has no such symbol.
func (l *library) optional(function any, symbol string) bool {
	address, err := purego.Dlsym(l.handle, symbol)
	if err == nil {
		purego.RegisterFunc(function, address)
	}
	return err == nil
}

func (l *library) required(function any, symbol string) {
	if !l.optional(function, symbol) && l.err == nil {
		l.err = errors.New(l.name + " is too old to have " + symbol)
	}
}

// textBytes holds any name or UUID of either library.
const textBytes = 256

// readText calls a function that fills a buffer with a C string. It gives "" on failure.
func readText(fill func(buffer *byte, size uint32) int32) string {
	buffer := make([]byte, textBytes)
	if fill(&buffer[0], textBytes) != 0 {
		return ""
	}
	text, _, _ := bytes.Cut(buffer, []byte{0})
	return string(text)
}

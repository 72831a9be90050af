// Package pytorch runs modules of the Python package iobound in the user's Python, as groups of
// processes that obey commands. python/iobound/protocol.py is the other side.
package pytorch

import (
	"errors"
	"fmt"
	"os/exec"
)

// The kinds of Refusal.
const (
	// Unavailable means that this Python lacks a library or a GPU.
	Unavailable = "unavailable"
	// Busy means that another process holds the GPU.
	Busy = "busy"
	// Several means that no GPU was named and there is more than one.
	Several = "several"
)

// Refusal is a module's reason to give no rate. Any other kind than those above is the user's to fix.
type Refusal struct {
	Kind, Message string
	GPUs          int
}

func (r *Refusal) Error() string { return r.Message }

// FindPython checks a Python that the user named, or else looks for one.
func FindPython(typed string) (string, error) {
	if typed != "" {
		if _, err := exec.LookPath(typed); err != nil {
			return "", fmt.Errorf("--python %s cannot be run (%w); give the python of your training environment", typed, errors.Unwrap(err))
		}
		return typed, nil
	}
	for _, name := range []string{"python3", "python"} {
		if _, err := exec.LookPath(name); err == nil {
			return name, nil
		}
	}
	return "", &Refusal{Kind: Unavailable, Message: "there is no python3 on the PATH"}
}

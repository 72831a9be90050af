package traced

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/iobound/iobound/bench/result"
)

// event is a line of the log that all of a job's processes append to.
type event struct {
	// Kind is "python", "torch" or "loader" for how far the hook got, "fault", "no_landlock", "overran", "steps", "cpus", "hello" or "span".
	Kind    string
	Message string
	// Label names a loader of one process.
	Label string
	Hello *hello
	// Process tells the job's apart, and Began is when, on its clock, a loader or a span began.
	Process string
	Began   float64

	Images int
	// These are of "steps", which times one batch in a worker. A watched worker that times none still gives its CPUs, in "cpus".
	Worker        int
	Steps         []timedStep
	HelperSeconds float64 `json:"helper_seconds"`
	SendSeconds   float64 `json:"send_seconds"`
	CPUs          []int
	Opens         int
	Files         []string
	// ProgramSeconds is the CPU time of the programs that the worker ran. AwaitedThreads counts the Python threads that it waits for.
	ProgramSeconds float64 `json:"program_seconds"`
	AwaitedThreads int     `json:"awaited_threads"`

	// These are of "span", which sums up some steps of a job that is watched.
	Epoch   int
	Trained bool
	result.JobStep
	// HandoverSeconds is the part of the wait in which finished batches were received.
	HandoverSeconds float64 `json:"handover_seconds"`
}

type timedStep struct {
	Name, Kind, File string
	Line             int
	CPUSeconds       float64 `json:"cpu_seconds"`
	WaitSeconds      float64 `json:"wait_seconds"`
}

type events []event

func (h hook) events() events {
	text, _ := os.ReadFile(h.path("events")) // without it, nothing was seen
	return parseEvents(text)
}

// parseEvents skips a line that was cut short, as by a full disk.
func parseEvents(text []byte) (all events) {
	for line := range bytes.Lines(text) {
		var e event
		if json.Unmarshal(line, &e) == nil {
			all = append(all, e)
		}
	}
	return all
}

func (all events) of(kinds ...string) events {
	return slices.DeleteFunc(slices.Clone(all), func(e event) bool { return !slices.Contains(kinds, e.Kind) })
}

func (all events) byLabel() map[string]events {
	groups := map[string]events{}
	for _, e := range all {
		groups[e.Label] = append(groups[e.Label], e)
	}
	return groups
}

func (all events) has(kind string) bool { return len(all.of(kind)) > 0 }

// whyUnseen says how far the hook got in a job whose training it never saw, and what to do.
func (all events) whyUnseen() error {
	const otherwise = "give its log with --gpu-log, and a program that times its loader with --loader-cmd"
	switch {
	case all.has("fault"):
		return fmt.Errorf("iobound's hook failed in its Python (%s); %s", all.of("fault")[0].Message, otherwise)
	case !all.has("python"):
		return errors.New("no Python process reported; the hook needs Python 3.9 or later, and gets in through PYTHONPATH, so leave out " +
			"python's -I, -E and -S, keep PYTHONPATH if a script sets it, and run iobound inside any container")
	case !all.has("torch"):
		return errors.New("it did not import PyTorch; for another framework, " + otherwise)
	case !all.has("loader"):
		return errors.New("no DataLoader was seen; for a loader of another kind, such as DALI's or FFCV's, " + otherwise)
	}
	return errors.New("it was not seen to train for three steps on a DataLoader; give it more steps or epochs, or time its loader alone with --test-io")
}

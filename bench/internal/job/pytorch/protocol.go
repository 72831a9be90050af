package pytorch

import (
	"encoding/json"
	"errors"

	"github.com/iobound/iobound/bench/result"
)

// prefix marks a reply, since libraries print on the same output.
const prefix = "iobound-probe:"

var errNoRate = errors.New("its answer holds no rate")

// Arguments are those of a method of a module's class Session.
type Arguments map[string]any

// request is a command as Python reads it.
type request struct {
	Command   string    `json:"command"`
	Arguments Arguments `json:"arguments"`
}

// reply is the one answer that each command gets.
type reply struct {
	// Ready is what a process says of itself after the command start.
	Ready json.RawMessage
	// Beside is other work that the process did during the trial, if any.
	Trial, Beside *result.Trial
	// ImagesRead counts from the start of the process. It is zero where the reply does not say.
	ImagesRead int `json:"images_read"`
	Refusal    *Refusal
	// Recovered is set if the process can go on after its refusal.
	Recovered bool
}

func parseReply(command, text string) (reply, error) {
	var r reply
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return reply{}, errNoRate
	}
	if r.Refusal == nil && !r.answers(command) {
		return reply{}, errNoRate
	}
	return r, nil
}

// answers reports whether a reply holds what a command must give.
func (r reply) answers(command string) bool {
	switch command {
	case "start":
		return r.Ready != nil
	case "trial":
		return isRate(r.Trial) && (r.Beside == nil || isRate(r.Beside))
	}
	return true
}

func isRate(t *result.Trial) bool {
	return t != nil && t.Images >= 1 && t.Images <= 1<<40 && t.Seconds >= 1e-9 && t.Seconds <= 1e9
}

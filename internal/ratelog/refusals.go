package ratelog

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

// option is one way to read a line, and the expression with which a user can ask for it.
type option struct {
	reading      string
	regex, group string
}

func (o option) String() string {
	return fmt.Sprintf("as %s (%s)", o.reading, human.ShellLine([]string{"--rate-regex", fmt.Sprintf(o.regex, o.group)}))
}

// twoWays and brokenNumber go on from `the line "..."`.
func twoWays(a, b option) string {
	return fmt.Sprintf("can be read in two ways: %s, or %s; add the one that is right", a, b)
}

func brokenNumber(text string) string {
	return fmt.Sprintf("has the number %q, which could be read in two ways, or none; print it like 1234.5, or pick the figure out with --rate-regex", text)
}

func lineError(line, problem string) error { return fmt.Errorf("the line %q %s", clip(line), problem) }

// missingError asks for what no number of further lines will say.
type missingError struct{ error }

func clip(line string) string {
	const most = 200
	return human.Clip(strings.TrimSpace(line), most)
}

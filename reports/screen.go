package reports

import (
	"fmt"
	"regexp"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/iobound/iobound/internal/human"
)

// style is the number of an ANSI colour or weight.
type style string

const (
	unstyled style = ""
	bold     style = "1"
	red      style = "1;31"
	green    style = "1;32"
	yellow   style = "33"
	cyan     style = "36"
)

// shellWord matches a word as human.ShellLine writes it, and the value that follows a flag.
var shellWord = regexp.MustCompile(`(--[\w-]+ \b)?(\$'(\\.|[^'\\])*'|'[^']*'|\\.|\S)+`)

// screen is text for a terminal. The user's words in it cannot drive that.
type screen struct {
	strings.Builder
	columns int
	colour  bool
}

func width(text string) int { return utf8.RuneCountInString(text) }

// shortened is a text of at most so many characters.
func shortened(text string, most int) string {
	if text = human.Plain(text); width(text) <= most {
		return text
	}
	return human.Clip(text, max(1, most-len("...")))
}

func (s *screen) lines() int { return strings.Count(s.String(), "\n") }

func (s *screen) line(format string, args ...any) { s.styled(unstyled, fmt.Sprintf(format, args...)) }

func (s *screen) styled(as style, text string) {
	text = strings.TrimRight(human.Plain(text), " ")
	if s.colour && as != unstyled {
		text = "\x1b[" + string(as) + "m" + text + "\x1b[0m"
	}
	s.WriteString(text + "\n")
}

// gap starts a new paragraph.
func (s *screen) gap() {
	if s.Len() > 0 && !strings.HasSuffix(s.String(), "\n\n") {
		s.WriteString("\n")
	}
}

// text is all that was written, without a gap at its end.
func (s *screen) text() string { return strings.TrimRight(s.String(), "\n") + "\n" }

func (s *screen) wrap(prefix, text string) { s.wrapAs(unstyled, prefix, text) }

// wrapAs breaks a text into lines. The first starts with a prefix, and the others are indented as far.
// A word that is longer than a line, such as a path, stays whole so that it can be copied.
func (s *screen) wrapAs(as style, prefix, text string) {
	const leastRoom = 20
	room := max(leastRoom, s.columns-width(prefix))
	for line := range strings.Lines(wordwrap.WrapString(human.Plain(text), uint(room))) {
		s.styled(as, prefix+strings.TrimSuffix(line, "\n"))
		prefix = strings.Repeat(" ", width(prefix))
	}
}

// code writes lines to paste. A long command is continued with backslashes, and Python is left as it is.
func (s *screen) code(indent, code string) {
	for line := range strings.Lines(code) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasPrefix(line, "iobound ") {
			s.command(indent, line)
		} else {
			s.styled(cyan, indent+line)
		}
	}
}

func (s *screen) command(indent, command string) {
	const continued = ` \`
	words := shellWord.FindAllString(command, -1)
	line := indent + words[0]
	for i, word := range words[1:] {
		room := s.columns - len(continued)
		if isLast := i == len(words)-2; isLast {
			room = s.columns
		}
		if width(line+" "+word) > room {
			s.styled(cyan, line+continued)
			line = indent + " "
		}
		line += " " + word
	}
	s.styled(cyan, line)
}

// aligned lines up the cells of a table, two spaces in and apart.
func aligned(rows [][]string) []string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = human.Plain(cell)
		}
		_, _ = fmt.Fprintln(table, "  "+strings.Join(cells, "\t")) // a builder cannot fail
	}
	_ = table.Flush()
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n")
}

func (s *screen) fits(lines []string) bool {
	for _, line := range lines {
		if width(strings.TrimRight(line, " ")) > s.columns {
			return false
		}
	}
	return true
}

func (s *screen) table(rows [][]string) {
	for _, line := range aligned(rows) {
		s.styled(unstyled, line)
	}
}

package reports

import (
	"fmt"
	"io"

	"github.com/iobound/iobound/bench/result"
)

// Of a finding's cells, those from this one on are the interval and the limit.
const intervalCell = 5

// GuardText writes a guard's outcome in one sentence, and then its findings.
func GuardText(w io.Writer, g *result.Guard) error { return Terminal{Verbose: true}.Guard(w, g) }

// Guard is GuardText for this terminal.
func (t Terminal) Guard(w io.Writer, g *result.Guard) error {
	s := t.newScreen()
	s.writeGuard(g, t.Verbose)
	_, err := io.WriteString(w, s.text())
	return err
}

func (s *screen) writeGuard(g *result.Guard, verbose bool) {
	v := newGuardView(g)
	s.wrapAs(map[string]style{"pass": green, "fail": red, "undecided": bold}[v.Outcome], "", v.Headline)
	if v.Rows != nil {
		s.gap()
		s.writeFindings(v, verbose)
	}
	s.gap()
	for _, remark := range v.Remarks {
		s.wrap("", remark.Name+": "+remark.Text+".")
	}
}

// writeFindings puts the intervals and limits below their rows if the table is too wide for them.
func (s *screen) writeFindings(v *guardView, verbose bool) {
	whole, narrow := [][]string{v.Head}, [][]string{v.Head[:intervalCell]}
	for _, row := range v.Rows {
		whole = append(whole, row.Cells)
		narrow = append(narrow, row.Cells[:intervalCell])
	}
	if s.fits(aligned(whole)) {
		s.table(whole)
		return
	}
	lines := aligned(narrow)
	s.styled(unstyled, lines[0])
	for i, row := range v.Rows {
		s.styled(unstyled, lines[i+1])
		if row.Value != nil && (verbose || row.Outcome != "pass") {
			s.wrap("    ", fmt.Sprintf("%s %s, limit %s", v.Head[intervalCell], row.Cells[intervalCell], row.Cells[intervalCell+1]))
		}
	}
}

package reports

import "io"

// Text writes the table, and then each result's answer. Many results get a row each instead.
func (c Comparison) Text(w io.Writer) error { return Terminal{}.Comparison(w, c) }

// Comparison is Comparison.Text for this terminal.
func (t Terminal) Comparison(w io.Writer, c Comparison) error {
	s, trend := t.newScreen(), c.trend()
	if len(c) > mostSideBySide {
		s.table(trend.table())
	} else {
		s.writeSideBySide(c)
	}
	if trend != nil {
		s.gap()
		for _, event := range trend.events() {
			s.wrap("", event)
		}
	}
	_, err := io.WriteString(w, s.text())
	return err
}

// writeSideBySide puts the results below each other if their columns are too wide for the screen.
func (s *screen) writeSideBySide(c Comparison) {
	head := []string{""}
	for _, r := range c {
		head = append(head, r.Name)
	}
	rows := c.table()
	whole := append([][]string{head}, rows...)
	fits := s.fits(aligned(whole))
	if fits {
		s.table(whole)
	}
	for i, r := range c {
		s.gap()
		s.wrap("", r.Name+": "+headline(r.Result))
		if !fits {
			s.table(column(rows, i))
		}
	}
}

// column is the names and the cells of one result, without what was not measured.
func column(rows [][]string, result int) (own [][]string) {
	for _, row := range rows {
		if cell := row[1+result]; cell != notMeasured {
			own = append(own, []string{row[0], cell})
		}
	}
	return own
}

package reports

import (
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/iobound/iobound/internal/human"
)

// paragraph is text wrapped to the picture's width.
type paragraph struct {
	style text.Style
	lines []string
}

func (p *paragraph) add(sentence string) {
	const ellipsis = "..."
	rest := []rune(human.Plain(sentence))
	for n := 1; len(rest) > 0 && n <= maxNoteLines; n++ {
		end := p.fit(rest)
		line := string(rest[:end])
		if rest = rest[end:]; n == maxNoteLines && len(rest) > 0 {
			line += ellipsis
		}
		p.lines = append(p.lines, line)
	}
}

// fit returns how many characters go on a line: up to a space, or within a word that is too long.
func (p *paragraph) fit(characters []rune) int {
	afterSpace, width := 0, vg.Length(0)
	for i, c := range characters {
		if width += p.style.Width(string(c)); width > pictureWidth-2.5*pictureMargin {
			if afterSpace > i/2 {
				return afterSpace
			}
			return i
		}
		if c == ' ' {
			afterSpace = i + 1
		}
	}
	return len(characters)
}

func (p *paragraph) height() vg.Length { return vg.Length(len(p.lines)) * p.style.Font.Size * leading }

// draw returns the paragraph's bottom.
func (p *paragraph) draw(c draw.Canvas, top vg.Length) vg.Length {
	for i, line := range p.lines {
		c.FillText(p.style, vg.Point{X: c.Min.X, Y: top - vg.Length(i+1)*p.style.Font.Size*leading}, line)
	}
	return top - p.height()
}

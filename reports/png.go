package reports

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"time"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

// Lengths are in points; the picture has two pixels a point.
const (
	pictureWidth  = 800
	chartHeight   = 270
	pictureMargin = 20
	pictureDPI    = 144
	leading       = 1.3
	// maxNoteLines keeps a very long path or warning from taking over the picture.
	maxNoteLines = 3
)

// Okabe and Ito's colours, which people with any common colour blindness can tell apart.
var (
	supplyColour   = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	storageColour  = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	demandColour   = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	loaderColour   = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	achievedColour = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	inkColour      = color.Gray{0x1a}
	noteColour     = color.Gray{0x55}
	gridColour     = color.Gray{0xe4}
)

// PNG draws supply against demand and the rate by worker count or by rank, with the verdict as the title.
func PNG(w io.Writer, r *result.Result) error {
	picture, err := resultPicture(r)
	if err != nil {
		return err
	}
	return png.Encode(w, picture)
}

func resultPicture(r *result.Result) (image.Image, error) {
	if r.Trace != nil {
		return jobPicture(r), nil
	}
	workers, err := scalingChart(r)
	if err != nil {
		return nil, err
	}
	var next string
	if r.Verdict != nil {
		next = "Next: " + nextSteps(r)[0]
	}
	picture := drawPicture(headline(r), next, pictureNotes(r), chartHeight, func(charts draw.Canvas) {
		half := charts.Size().X/2 + pictureMargin
		stageChart(r).Draw(draw.Crop(charts, 0, -half, 0, 0))
		workers.Draw(draw.Crop(charts, half, 0, 0, 0))
	})
	return picture, nil
}

// drawPicture puts a title and a subtitle above the charts, and notes below.
func drawPicture(heading, subheading string, noteTexts []string, chartsHeight vg.Length, drawCharts func(draw.Canvas)) image.Image {
	title, subtitle, notes := paragraph{style: textStyle(16, inkColour)}, paragraph{style: textStyle(12, inkColour)}, paragraph{style: textStyle(9.5, noteColour)}
	title.style.Font.Weight = xfont.WeightBold
	title.add(heading, 4)
	subtitle.add(subheading, maxNoteLines)
	for _, note := range noteTexts {
		notes.add(note, maxNoteLines)
	}
	top := title.height() + pictureMargin/4 + subtitle.height()
	height := top + chartsHeight + notes.height() + 3.5*pictureMargin
	picture := vgimg.NewWith(vgimg.UseWH(pictureWidth, height), vgimg.UseDPI(pictureDPI))
	page := draw.Crop(draw.New(picture), pictureMargin, -pictureMargin, pictureMargin, -pictureMargin)
	title.draw(page, page.Max.Y)
	notes.draw(page, page.Min.Y+notes.height())
	subtitle.draw(page, page.Max.Y-top+subtitle.height())
	drawCharts(draw.Crop(page, 0, 0, notes.height()+pictureMargin*0.75, -top-pictureMargin*0.75))
	return picture.Image()
}

// pictureNotes let the picture stand alone when it is passed around.
func pictureNotes(r *result.Result) (notes []string) {
	if r.Verdict != nil {
		notes = append(notes,
			fmt.Sprintf("Training (derived): %s img/s, %s.", human.Number(r.Verdict.PredictedImagesPerSec), prediction(r)),
			fmt.Sprintf("Demand (%s): %s.", r.Demand.Basis, demandDetail(r.Demand)))
		if epochs := epochLine(r); epochs != "" {
			notes = append(notes, "Epochs: "+epochs+".")
		}
	}
	for _, f := range clusterFacts(r) {
		notes = append(notes, capitalised(f.Name)+": "+f.Text+".")
	}
	if r.Guard != nil {
		notes = append(notes, newGuardView(r.Guard).Headline)
	}
	if r.Loader != nil {
		notes = append(notes, "Loader: "+loaderDetail(r.Loader)+".")
	}
	for _, job := range achievedRate(r) {
		notes = append(notes, "Achieved: "+job.detail+".")
	}
	notes = append(notes,
		fmt.Sprintf("Data: %s. Recipe: %s.", dataLine(r.Dataset), recipeLine(r.Settings)),
		fmt.Sprintf("Machine: %s. Whiskers are 95%% intervals, cut at twice the rate. iobound, %s.", machineLine(r), r.Started.Format(time.DateOnly)))
	for _, warning := range r.Warnings[:min(len(r.Warnings), shownWarnings)] {
		notes = append(notes, "Warning: "+warning)
	}
	return notes
}

func textStyle(size vg.Length, colour color.Color) text.Style {
	return text.Style{Color: colour, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// paragraph is text wrapped to the picture's width.
type paragraph struct {
	style text.Style
	lines []string
}

func (p *paragraph) add(sentence string, maxLines int) {
	const ellipsis = "..."
	rest := []rune(human.Plain(sentence))
	for n := 1; len(rest) > 0 && n <= maxLines; n++ {
		end := p.fit(rest)
		line := string(rest[:end])
		if rest = rest[end:]; n == maxLines && len(rest) > 0 {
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

func (p *paragraph) draw(c draw.Canvas, top vg.Length) {
	for i, line := range p.lines {
		c.FillText(p.style, vg.Point{X: c.Min.X, Y: top - vg.Length(i+1)*p.style.Font.Size*leading}, line)
	}
}

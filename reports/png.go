package reports

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"
	"strings"
	"time"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"

	"github.com/iobound/iobound/bench/result"
)

// Lengths are in points; the picture has two pixels a point.
const (
	pictureWidth  = 800
	chartHeight   = 220
	lostHeight    = 44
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
	lostColour     = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	inkColour      = color.Gray{0x1a}
	noteColour     = color.Gray{0x55}
	gridColour     = color.Gray{0xe4}
	trainingColour = color.Gray{0xb5}
)

// PNG draws the answer, the share of time lost, supply against demand, and the first fix.
func PNG(w io.Writer, r *result.Result) error { return png.Encode(w, resultPicture(r)) }

// strip is a part of the picture that takes its whole width.
type strip struct {
	height vg.Length
	draw   func(draw.Canvas)
}

func resultPicture(r *result.Result) image.Image {
	o := newOverview(r)
	var strips []strip
	if o.Lost != nil {
		strips = append(strips, strip{lostHeight, o.Lost.draw})
	}
	if o.Rates != nil {
		strips = append(strips, strip{chartHeight, func(c draw.Canvas) { drawCharts(c, r, o) }})
	}
	text := newPictureText(r, o)
	if r.Trace != nil {
		if t := newTimeline(r); t != nil {
			strips = append(strips, strip{timelineHeight, t.draw})
			text.caption = t.Note
		}
	}
	var height vg.Length
	for _, one := range strips {
		height += one.height
	}
	return drawPicture(text, height, func(c draw.Canvas) {
		for _, one := range strips {
			one.draw(draw.Crop(c, 0, 0, c.Size().Y-one.height, 0))
			c = draw.Crop(c, 0, 0, 0, -one.height)
		}
	})
}

func (l *lostTime) draw(c draw.Canvas) {
	const thickness = 12
	label := textStyle(11, inkColour)
	top := c.Max.Y - leading*label.Font.Size
	c.FillText(label, vg.Point{X: c.Min.X, Y: top + 3}, l.Text)
	fillBox(c, trainingColour, c.Min.X, c.Max.X, top-thickness, top)
	fillBox(c, lostColour, c.Min.X, c.Min.X+vg.Length(min(max(l.Share, 0), 1))*c.Size().X, top-thickness, top)
}

// drawCharts puts the rates on the left, and what explains them on the right.
func drawCharts(c draw.Canvas, r *result.Result, o overview) {
	rates, second := barChart(o.RatesTitle, o.Rates, o.Rates), secondChart(r)
	if second == nil {
		rates.Draw(c)
		return
	}
	half := c.Size().X/2 + pictureMargin/2
	rates.Draw(draw.Crop(c, 0, -half, 0, 0))
	second.Draw(draw.Crop(c, half, 0, 0, 0))
}

// secondChart is a job's steps, or the pipeline by rank or by its number of workers. It may be nil.
func secondChart(r *result.Result) *plot.Plot {
	const mostBars = 10
	switch workers := workerRates(r); {
	case r.Trace != nil && r.Loader.Steps != nil:
		return stepChart(newJobView(r))
	case r.Trace != nil:
		return nil
	case r.Cluster != nil:
		return rankChart(r)
	case workers != nil:
		workers = workers[max(0, len(workers)-mostBars):]
		return barChart(workersTitle, workers, workers)
	}
	return nil
}

// pictureText is the words above and below the charts.
type pictureText struct {
	title, subtitle string
	// caption goes right below the charts.
	caption      string
	action, code string
	notes        []string
}

func newPictureText(r *result.Result, o overview) pictureText {
	t := pictureText{title: o.Answer, subtitle: sentences(o.Reason, o.Caveat), action: o.Advice, notes: pictureNotes(r)}
	if o.Fixes != nil {
		t.action = fmt.Sprintf("First fix. %s: %s.", o.Fixes[0].Setting, o.Fixes[0].Gain)
		t.code = o.Fixes[0].Code
	}
	for _, warning := range o.Warnings[:min(len(o.Warnings), shownWarnings)] {
		t.notes = append(t.notes, "Warning: "+warning)
	}
	return t
}

// pictureNotes let the picture stand alone when it is passed around.
func pictureNotes(r *result.Result) (notes []string) {
	about := slices.Concat(clusterFacts(r), []fact{{"Data", dataLine(r.Dataset)}, {"Recipe", recipeLine(r.Settings)}, {"Machine", machineLine(r)}})
	if r.Trace != nil {
		about = jobFacts(r)
	} else if r.Demand != nil {
		about = append(about, fact{"Demand", r.Demand.Basis + ", " + demandDetail(r.Demand)})
	}
	if r.Guard != nil {
		notes = append(notes, newGuardView(r.Guard).Headline)
	}
	for _, f := range about {
		notes = append(notes, capitalised(f.Name)+": "+f.Text)
	}
	return append(notes, "The lines on the bars are 95% intervals. iobound, "+r.Started.Format(time.DateOnly)+".")
}

// drawPicture puts a title and a subtitle above the charts, and the rest of the text below.
func drawPicture(t pictureText, chartsHeight vg.Length, drawCharts func(draw.Canvas)) image.Image {
	const gap, maxCodeLines = pictureMargin / 2, 8
	title, subtitle := paragraph{style: textStyle(20, inkColour)}, paragraph{style: textStyle(12, inkColour)}
	action, code, notes := paragraph{style: textStyle(12, inkColour)}, paragraph{style: textStyle(10.5, inkColour)}, paragraph{style: textStyle(9, noteColour)}
	caption := paragraph{style: textStyle(10, noteColour)}
	title.style.Font.Weight = xfont.WeightBold
	code.style.Font.Variant = "Mono"
	title.add(t.title)
	subtitle.add(t.subtitle)
	caption.add(t.caption)
	action.add(t.action)
	lines := strings.Split(t.code, "\n")
	for _, line := range lines[:min(len(lines), maxCodeLines)] {
		code.add(line)
	}
	for _, note := range t.notes {
		notes.add(note)
	}

	height := title.height() + subtitle.height() + chartsHeight + caption.height() + action.height() + code.height() + notes.height() + 4*gap + 2*pictureMargin
	picture := vgimg.NewWith(vgimg.UseWH(pictureWidth, height), vgimg.UseDPI(pictureDPI))
	page := draw.Crop(draw.New(picture), pictureMargin, -pictureMargin, pictureMargin, -pictureMargin)
	y := title.draw(page, page.Max.Y)
	y = subtitle.draw(page, y-gap/2) - 1.5*gap
	drawCharts(draw.Crop(page, 0, 0, y-chartsHeight-page.Min.Y, y-page.Max.Y))
	y = caption.draw(page, y-chartsHeight)
	y = action.draw(page, y-gap)
	y = code.draw(page, y)
	notes.draw(page, y-gap)
	return picture.Image()
}

func textStyle(size vg.Length, colour color.Color) text.Style {
	return text.Style{Color: colour, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

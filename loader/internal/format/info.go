package format

import (
	"fmt"
	"strings"

	"github.com/iobound/iobound/internal/human"
)

// Info converts to loader.Info, which documents the fields.
type Info struct {
	Kind, Layout          string
	Paths                 []string
	Set, Root             string
	Images                int
	Estimated             bool
	ImagesPerSample       float64
	Understood            string
	Bytes                 int64
	Packed, Streams       bool
	Shards                int
	FixedShards, InMemory bool
	Recipe, Order         string
	Channels, CropSide    int
	Scale                 [2]int
	Flip                  bool
	Warnings              []string
	LeftOut               map[string]error
	ClassNames            []string
	LabelsInPaths         bool
	HasBoxes              bool
}

// Warnf adds a warning.
func (i *Info) Warnf(format string, args ...any) {
	i.Warnings = append(i.Warnings, fmt.Sprintf(format, args...))
}

// LeaveOut records why a file is not part of the data set.
func (i *Info) LeaveOut(path string, reason error) {
	if i.LeftOut == nil {
		i.LeftOut = map[string]error{}
	}
	i.LeftOut[path] = reason
}

// Listed joins the first few names, for a message.
func Listed(names []string) string {
	const most = 6
	text := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		text += " and " + human.Number(len(names)-most) + " more"
	}
	return text
}

// InFiles adds the number of files to a layout, unless that is one.
func InFiles(layout string, files int) string {
	if files > 1 {
		return layout + " in " + human.Count(files, "file")
	}
	return layout
}

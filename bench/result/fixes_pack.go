package result

import (
	"fmt"
	"slices"
	"strings"
)

// tryPacking is for the fixes that write the data again: as it is, or resized.
func (a *advisor) tryPacking() {
	for _, e := range a.Experiments {
		change := effect{cpu: a.decodingGain(e), storage: a.packedReadGain(e)}
		listed := len(a.fixes)
		switch e.Name {
		case "pack":
			a.try(e.Name, "measured", change, "%s", packSetting(e))
		case "resize":
			a.try(e.Name, "measured", change, "%s", a.resizeSetting(e, change.storage.value > 1))
		}
		if len(a.fixes) > listed {
			a.fixes[listed].Code = e.Code
		}
	}
	tested := slices.ContainsFunc(a.Experiments, func(e Experiment) bool { return e.Cold != nil })
	if a.verdict.Bound == "storage" && !a.Dataset.isPacked() && !tested && !a.Storage.InObjectStorage() {
		setting := "Pack the images into large files. To measure that first, give --scratch a folder on the data's own file system" +
			a.forRanks(" in a run with one rank")
		a.suggest(Fix{Name: "pack", Setting: setting})
	}
}

// isPacked also knows the results that were saved without Packed.
func (d Dataset) isPacked() bool { return d.Packed || d.Kind == "recordio" || d.Kind == "tar" }

// packedReadGain is the gain in storage from an experiment's files, or the zero gain.
func (a *advisor) packedReadGain(e Experiment) gain {
	if e.Cold == nil || a.Storage.Rate() == nil {
		return gain{}
	}
	measured := a.storageGain(*e.Cold, e.StorageBefore).orNone()
	// A few files that were just written open at once. Those of a whole copy will open as slowly as the data's.
	if d := a.Storage.Detail(); e.Format == "folder" && d != nil && d.OpenMillis != nil && d.ReadMillis != nil && d.OpenMillis.P50 > 0 {
		return measured.atMost(1 + d.ReadMillis.P50/d.OpenMillis.P50)
	}
	return measured
}

func packSetting(e Experiment) string {
	if e.Format == "tar" {
		return withCommand("Pack the images into tar shards, and stream them with WebDataset", e.Code)
	}
	return withCommand("Pack the images into RecordIO and read it in chunks", e.Code)
}

func (a *advisor) resizeSetting(e Experiment, readsFaster bool) string {
	setting := a.Dataset.ResizeSetting(e.ShortSide, e.Code)
	switch {
	case !readsFaster || e.Format == "folder":
		return setting
	case e.Format == "" && a.Dataset.Kind != "recordio":
		return resizeTo(e.ShortSide) + ", and read them in chunks from RecordIO"
	}
	return setting + ", and read them in chunks"
}

// ResizeSetting words the fix that stores the images with another short side. command does that, or is empty.
func (d Dataset) ResizeSetting(side int, command string) string {
	switch {
	case strings.Contains(command, " --keep-paths"):
		return withCommand("Resize the images beforehand, and point your list at the copy", command)
	case command != "":
		return withCommand("Resize the images beforehand", command)
	case d.HasBoxes:
		return resizeTo(side) + ", and scale any boxes in pixels with them"
	case d.isPacked():
		return resizeTo(side) + ", and save the data set again in its own format"
	}
	return resizeTo(side)
}

func resizeTo(side int) string {
	return fmt.Sprintf("Resize the images beforehand, to a short side of %d px", side)
}

func withCommand(setting, command string) string {
	if command == "" {
		return setting
	}
	return setting + " (" + command + ")"
}

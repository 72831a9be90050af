package result

import (
	"fmt"
	"slices"
)

// storageGain holds a rate of reading against the one that took turns with it, or else against the run's own.
func (a *advisor) storageGain(after Rate, before *Rate) gain {
	if before != nil {
		return pairedGain(after, *before)
	}
	return gainOf(after, *a.Storage.Rate())
}

// readGain holds a point of a sweep against the present rate with some number of readers.
func readGain(point ReadPoint, readers int, present Rate) gain {
	if before := point.Before; before != nil && before.Readers == readers {
		return pairedGain(point.Rate, before.Rate)
	}
	return gainOf(point.Rate, present)
}

// orNone is for a stage that a fix cannot slow. Where the page cache serves the reads, cold ones gain nothing.
func (g gain) orNone() gain {
	return g.through(func(factor float64) float64 { return max(factor, 1) })
}

func (a *advisor) tryReaders() {
	s := a.Storage
	if s.Rate() == nil || s.Detail() == nil || len(s.Readers) == 0 {
		return
	}
	best := s.Readers[max(0, slices.IndexFunc(s.Readers, func(p ReadPoint) bool { return p.Readers == s.KneeReaders }))]
	now := a.Pipeline.Readers
	change := effect{storage: readGain(best, now, *s.Rate())}
	if a.verdict.Bound == "loader" {
		atLoader := s.Detail().AtLoader
		now = atLoader.Readers
		change = effect{storage: change.storage.orNone(), loaderReads: readGain(best, now, atLoader.Rate)}
	}
	if best.Readers > now {
		a.try("readers", "measured", change, "Keep %d reads in flight%s, not %d (reader threads or num_workers; in iobound, --readers)", best.Readers, a.forRanks(" on each rank"), now)
	}
}

func (a *advisor) tryOrder() {
	s := a.Storage
	if s.Rate() == nil || a.Settings.Order != "shuffle" {
		return
	}
	if i := slices.IndexFunc(s.Orders, func(p ReadPoint) bool { return p.Order == "chunk" }); i >= 0 {
		a.try("order", "measured", effect{storage: readGain(s.Orders[i], a.Pipeline.Readers, *s.Rate())},
			"Shuffle chunks of neighbouring images, and mix them in a buffer (MXNet's shuffle_chunk_size; in iobound, --order chunk)")
	}
}

// cacheShare is the share of the available memory that training leaves to the page cache.
const cacheShare = 0.9

// suggestCache is for data that memory could hold, and the file system's own cache cannot.
func (a *advisor) suggestCache() {
	s := a.Storage
	wouldFit := a.Dataset.Bytes > 0 && float64(a.Dataset.Bytes) <= cacheShare*float64(a.Host.MemoryBytes)
	if a.verdict.Bound != "storage" || s.Cache == nil || s.Fits || !wouldFit {
		return
	}
	const copyOrAsk = "Copy the data set to a local disk when the job starts, or ask for "
	how := copyOrAsk + "a larger " + s.Cache.Setting
	switch s.FileSystem {
	case "zfs":
		how = "Raise " + s.Cache.Setting
	case "beegfs":
		how = copyOrAsk + s.Cache.Setting + " = native"
	}
	a.suggest(Fix{Name: "cache", Setting: fmt.Sprintf("%s: the data would fit in memory, but %s", how, s.Cache)})
}

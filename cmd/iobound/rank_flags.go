package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/bench"
)

const (
	// indexVariable is what Kubernetes gives each pod of an indexed job.
	indexVariable = "JOB_COMPLETION_INDEX"
	// byFlags stands in for a launcher's name.
	byFlags          = "--num-parts"
	leastRankTimeout = 100 * time.Millisecond
)

// rankFlags place a process among several, where no launcher does.
type rankFlags struct {
	parts   int
	index   string
	timeout time.Duration
}

func (r *rankFlags) add(flags *pflag.FlagSet) {
	flags.Var(count(&r.parts), "num-parts", "the number of ranks, which share the folder --out (default: the launcher's)")
	flags.Var(filled(&r.index, "N"), "part-index", "this process's rank, from 0 (default: the launcher's, or "+indexVariable+")")
	flags.Var(duration(&r.timeout), "rank-timeout", "give up on a rank that is absent or silent for this long (default 1m)")
}

func (r *rankFlags) place() (bench.Ranks, error) {
	launched, err := bench.LaunchedRanks()
	switch {
	case r.timeout > 0 && r.timeout < leastRankTimeout:
		return launched, fmt.Errorf("--rank-timeout %v leaves the ranks no time to find each other; give %v or more", r.timeout, leastRankTimeout)
	case r.parts == 0 && r.index != "" && (r.index != "0" || launched.Size > 1):
		return launched, errors.New("--part-index needs the number of ranks; give --num-parts too")
	case r.parts == 0:
		return launched, err
	}
	from, index := "--part-index", r.index
	switch {
	case index != "":
	case r.parts == 1:
		return bench.Ranks{}, nil
	case launched.Size == r.parts:
		return launched, nil
	case os.Getenv(indexVariable) != "":
		from, index = indexVariable, os.Getenv(indexVariable)
	default:
		return launched, fmt.Errorf("--num-parts %d does not say which part is this one's; give --part-index, from 0 to %d", r.parts, r.parts-1)
	}
	rank, err := strconv.Atoi(index)
	if err != nil || rank < 0 || rank >= r.parts {
		return launched, fmt.Errorf("%s is %q, and --num-parts %d needs a whole number from 0 to %d", from, index, r.parts, r.parts-1)
	}
	return bench.Ranks{Rank: rank, Size: r.parts, Launcher: byFlags}, nil
}

// placeAmongRanks finds the process's place, and the folder in which it meets the others. It leaves all output to rank 0.
func (f *runFlags) placeAmongRanks() error {
	place, err := f.ranks.place()
	if err != nil {
		return err
	}
	place.Timeout = f.ranks.timeout
	if place.Size > 1 && place.Launcher != byFlags && f.out == "" {
		if !f.canUseDefaultOut() {
			return fmt.Errorf("the %d ranks of %s need a shared folder; give --out one that they all see", place.Size, place.Launcher)
		}
		f.out = defaultOut
	}
	place.Folder = f.out
	f.settings.Ranks = place
	if !f.leads() {
		f.dump = ""
	}
	return nil
}

// leads reports whether this process gets the result.
func (f *runFlags) leads() bool { return f.settings.Ranks.Rank == 0 || f.settings.Ranks.Folder == "" }

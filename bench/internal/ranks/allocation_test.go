package ranks

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/host"
)

func cards(uuids string) (gpus []GPU) {
	for id, uuid := range strings.Fields(uuids) {
		gpus = append(gpus, GPU{id, uuid})
	}
	return gpus
}

func on(machine string, cpus ...int) claim {
	return claim{Machine: machine, Container: machine, Affinity: cpus, Usable: len(cpus)}
}

func TestRanksOnOneNodeShareItsCPUs(t *testing.T) {
	pod := func(name string) claim {
		return claim{Machine: "a", Container: name, Affinity: indexes(64), Usable: 6, Quota: 6}
	}
	for want, claims := range map[string][]claim{
		"2 2 4":       {on("a", 0, 1, 2, 3), on("a", 0, 1, 2, 3), on("b", 0, 1, 2, 3)},
		"0.5 0.5 2":   {on("a", 0), on("a", 0), on("a", 1, 2)},
		"1.5 0.5":     {on("a", 0, 1), on("a", 1)},
		"6 6":         {pod("x"), pod("y")},
		"2 2 2 6":     {pod("x"), pod("x"), pod("x"), pod("y")},
		"0.5 0.5 1 1": {on("a", 0), on("a", 0), on("b", 0), on("c", 0)},
	} {
		var got []string
		for _, allocation := range allocations(claims) {
			got = append(got, fmt.Sprint(allocation.CPUs))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v, want %s", got, want)
		}
	}
}

func TestAMemoryLimitIsDividedOnlyAmongTheRanksUnderIt(t *testing.T) {
	rooms := map[string]int64{"pod a": 60, "pod b": 60, "job": 90, "task 0": 1000, "task 1": 1000, "large pod": 900}
	under := func(sharedMemory uint64, limits ...string) claim {
		return claim{MemoryLimits: limits, SharedMemory: sharedMemory}
	}
	elsewhere := claim{Machine: "b", MemoryLimits: []string{"pod a"}, SharedMemory: 1}
	for want, claims := range map[string][]claim{
		"300/2 300/2":    {under(1), under(1)},
		"60/1 60/1":      {under(1, "pod a"), under(2, "pod b")},
		"30/2 30/2 60/1": {under(1, "pod a"), under(1, "pod a"), under(2, "pod b")},
		"45/2 45/2":      {under(1, "job", "task 0"), under(1, "job", "task 1")},
		"300/1 60/1":     {under(1, "large pod"), under(2, "pod b")},
		"60/1 60/1 60/1": {under(1, "pod a"), under(2, "pod b"), elsewhere},
	} {
		var got []string
		for rank, own := range allocations(claims) {
			memory := host.Memory{Machine: 600, Limits: map[string]int64{}}
			for _, id := range claims[rank].MemoryLimits {
				memory.Limits[id] = rooms[id]
			}
			got = append(got, fmt.Sprint(memory.Share(own.Neighbours, own.UnderLimit), "/", own.OnSharedMemory))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v, want %s", got, want)
		}
	}
}

func TestNoCPUIsLeftOutOrCountedTwice(t *testing.T) {
	rng := rand.New(rand.NewPCG(8, 8))
	for range 200 {
		var claims []claim
		used := map[string]bool{}
		for range 1 + rng.IntN(9) {
			c := on(fmt.Sprint(rng.IntN(3)), rng.Perm(8)[:1+rng.IntN(8)]...)
			for _, cpu := range c.Affinity {
				used[fmt.Sprint(c.Machine, " ", cpu)] = true
			}
			claims = append(claims, c)
		}
		if got := sum(allocations(claims), func(s Allocation) float64 { return s.CPUs }); math.Abs(got-float64(len(used))) > 1e-9 {
			t.Fatalf("%v CPUs of %d: %+v", got, len(used), claims)
		}
	}
}

func TestEachRankTakesItsOwnGPU(t *testing.T) {
	sees := func(machine, uuids string) claim { return claim{Machine: machine, GPUs: cards(uuids)} }
	named := claim{GPUs: []GPU{{4, "e"}, {5, "f"}, {6, "g"}, {7, "h"}}, Named: true}
	for want, claims := range map[string][]claim{
		"[0] [1] [0] [1]":     {sees("a", "p q r"), sees("a", "p q r"), sees("b", "s t"), sees("b", "s t")},
		"[0] [0] [1] [1]":     {sees("a", "p q"), sees("b", "s t"), sees("a", "p q"), sees("b", "s t")},
		"[0] [0]":             {sees("a", "p"), sees("a", "q")},
		"[0 1 2] [0 1]":       {sees("a", "p q r"), sees("b", "s t")},
		"[4 5] [6 7]":         {named, named},
		"[0]/2@0 [1] [0]/2@0": {sees("a", "p q"), sees("a", "p q"), sees("a", "p q")},
		"[] []":               {sees("a", ""), sees("a", "")},
	} {
		var got []string
		for rank, allocation := range allocations(claims) {
			if got = append(got, fmt.Sprint(allocation.GPUs)); allocation.Sharers != 1 || allocation.Prober != rank {
				got[rank] += fmt.Sprintf("/%d@%d", allocation.Sharers, allocation.Prober)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%v, want %s", got, want)
		}
	}
}

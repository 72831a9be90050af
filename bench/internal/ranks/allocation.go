package ranks

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/host"
)

// Allocation is a rank's share of its node.
type Allocation struct {
	// Name is the host's, and Node counts the machines from 0. Containers on one machine are one node.
	Name string
	Node int
	// Neighbours is how many ranks the node has, this one included.
	Neighbours int
	// UnderLimit counts those of them under each of this rank's memory limits, and OnSharedMemory those with its /dev/shm.
	UnderLimit     map[string]int
	OnSharedMemory int
	// CPUs is the CPUs' worth that falls to the rank.
	CPUs float64
	// GPUs are CUDA's ids. Where GPUs are fewer than ranks, Sharers have the same one, and the rank Prober measures it.
	GPUs            []int
	Sharers, Prober int
}

// Memory is the rank's share of what its node has available. A pod's limit is divided only among the ranks in that pod.
func (s Allocation) Memory() int64 { return host.ReadMemory().Share(s.Neighbours, s.UnderLimit) }

// GPU is one that a rank may use. Ranks may know the same one by different ids.
type GPU struct {
	ID   int
	UUID string
}

// claim is what a rank may use, before that is shared out.
type claim struct {
	Version, Name, Machine, Container string
	Affinity                          []int
	Usable                            int
	Quota                             float64
	GPUs                              []GPU
	// MemoryLimits are the ids of its control groups that have one, and SharedMemory is the device of its /dev/shm.
	MemoryLimits []string
	SharedMemory uint64
	// Named is set if the user listed the GPUs, and so wants all of them used.
	Named bool
}

// Allocate is the first barrier. It shares each node's CPUs and GPUs out among its ranks.
func (g *Group) Allocate(version string, gpus []GPU, named bool) error {
	name, _ := os.Hostname()
	own := claim{
		Version: version, Name: name, Machine: cmp.Or(host.BootID(), name), Container: name + " " + host.ContainerID(),
		Affinity: host.AllowedCPUs(), Usable: host.CPUs(), Quota: host.CPUQuota(), GPUs: gpus, Named: named,
		MemoryLimits: slices.Sorted(maps.Keys(host.ReadMemory().Limits)), SharedMemory: host.FileSystemOf("/dev/shm").Device,
	}
	for cpu := len(own.Affinity); cpu < runtime.NumCPU(); cpu++ {
		own.Affinity = append(own.Affinity, cpu) // the system does not say which
	}
	claims, err := Gather(g, "the start", own)
	if err != nil {
		return err
	}
	if other := slices.IndexFunc(claims, func(c claim) bool { return c.Version != claims[0].Version }); other >= 0 {
		return fmt.Errorf("rank %d runs iobound %s, and rank 0 runs %s; give every node the same one", other, claims[other].Version, claims[0].Version)
	}
	g.Allocations = allocations(claims)
	return nil
}

// Allocation is this rank's. A run on its own has all of its machine.
func (g *Group) Allocation() Allocation {
	if g == nil {
		return Allocation{Neighbours: 1, OnSharedMemory: 1, CPUs: float64(host.CPUs()), Sharers: 1}
	}
	return g.Allocations[g.Rank]
}

// GPUs is how many the ranks have in all. One that sees none is taken to have one.
func (g *Group) GPUs() (count int) {
	for rank, allocation := range g.Allocations {
		if allocation.Prober == rank {
			count += max(1, len(allocation.GPUs))
		}
	}
	return count
}

func allocations(claims []claim) []Allocation {
	all := make([]Allocation, len(claims))
	for node, ranks := range groupBy(indexes(len(claims)), func(rank int) string { return claims[rank].Machine }) {
		users, inContainer := map[int]int{}, map[string]int{}
		for _, rank := range ranks {
			inContainer[claims[rank].Container]++
			for _, cpu := range claims[rank].Affinity {
				users[cpu]++
			}
		}
		for _, rank := range ranks {
			c, share := claims[rank], 0.0
			for _, cpu := range c.Affinity {
				share += 1 / float64(users[cpu])
			}
			if c.Quota > 0 {
				share = min(share, c.Quota/float64(inContainer[c.Container]))
			}
			all[rank] = Allocation{Name: c.Name, Node: node, Neighbours: len(ranks), CPUs: min(share, float64(c.Usable)), Sharers: 1, Prober: rank}
		}
		shareMemory(all, claims, ranks)
		// A launcher may have given each rank GPUs of its own already.
		for _, rivals := range groupBy(ranks, func(rank int) string { return claims[rank].gpuKey() }) {
			dealGPUs(all, claims, rivals)
		}
	}
	return all
}

// shareMemory is for the ranks of one node.
func shareMemory(all []Allocation, claims []claim, ranks []int) {
	underLimit, onSharedMemory := map[string]int{}, map[uint64]int{}
	for _, rank := range ranks {
		onSharedMemory[claims[rank].SharedMemory]++
		for _, id := range claims[rank].MemoryLimits {
			underLimit[id]++
		}
	}
	for _, rank := range ranks {
		all[rank].UnderLimit = underLimit
		all[rank].OnSharedMemory = onSharedMemory[claims[rank].SharedMemory]
	}
}

func (c claim) gpuKey() string {
	var uuids []string
	for _, gpu := range c.GPUs {
		uuids = append(uuids, cmp.Or(gpu.UUID, fmt.Sprint(gpu.ID)))
	}
	return strings.Join(uuids, " ")
}

// dealGPUs is for ranks that see the same ones. A rank without rivals takes them all, as a run on its own does.
func dealGPUs(all []Allocation, claims []claim, rivals []int) {
	for turn, rank := range rivals {
		gpus, each := claims[rank].GPUs, 1
		if len(gpus) == 0 {
			return
		}
		if len(rivals) == 1 || claims[rank].Named {
			each = max(1, len(gpus)/len(rivals))
		}
		first := turn * each % len(gpus)
		for _, gpu := range gpus[first : first+each] {
			all[rank].GPUs = append(all[rank].GPUs, gpu.ID)
		}
		if len(gpus) < len(rivals) {
			all[rank].Sharers, all[rank].Prober = (len(rivals)-first+len(gpus)-1)/len(gpus), rivals[first]
		}
	}
}

func indexes(count int) []int {
	all := make([]int, count)
	for i := range all {
		all[i] = i
	}
	return all
}

// groupBy keeps the order in which the keys first come.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		place, seen := places[key(item)]
		if !seen {
			place, groups = len(groups), append(groups, nil)
			places[key(item)] = place
		}
		groups[place] = append(groups[place], item)
	}
	return groups
}

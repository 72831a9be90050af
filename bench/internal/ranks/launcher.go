// Package ranks lets the processes of one launch measure as one: it finds each one's place, shares a
// node's CPUs and GPUs out, has the ranks meet through a folder, and combines their results.
package ranks

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
)

// MaxSize is far beyond any job, and keeps a slip of the finger from taking the memory.
const MaxSize = 1 << 16

// Place is where a process stands in a launch. The zero value is a run on its own.
type Place struct {
	Rank, Size int
	// Launcher names what started the ranks, and Job tells this launch from others, where it can.
	Launcher, Job string
}

// launcher is the variables that one sets for each of its processes.
type launcher struct {
	name, sign, rank, size string
	job                    []string
}

// launchers has the inner ones first: srun may start mpirun's daemons, and either may start torchrun.
// RANK and WORLD_SIZE alone are no sign, as operators set them in every shell of a pod.
var launchers = []launcher{
	{"torchrun", "TORCHELASTIC_RUN_ID", "RANK", "WORLD_SIZE", []string{"TORCHELASTIC_RUN_ID"}},
	{"mpirun", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", []string{"PMIX_NAMESPACE"}},
	{"mpiexec", "MPI_LOCALNRANKS", "PMI_RANK", "PMI_SIZE", nil},
	{"srun", "SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", []string{"SLURM_JOB_ID", "SLURM_STEP_ID"}},
}

// FromEnvironment reads the place that a launcher gave this process.
func FromEnvironment() (Place, error) { return placeIn(os.Getenv, ownLineage) }

func placeIn(get func(name string) string, self func() lineage) (Place, error) {
	at := slices.IndexFunc(launchers, func(l launcher) bool { return get(l.sign) != "" })
	if at < 0 || launchers[at].name == "srun" && isSlurmShell(get, self()) {
		return Place{}, nil
	}
	l := launchers[at]
	rank, rankErr := strconv.Atoi(get(l.rank))
	size, sizeErr := strconv.Atoi(get(l.size))
	if rankErr != nil || sizeErr != nil || rank < 0 || rank >= size || size > MaxSize {
		return Place{}, fmt.Errorf("%s is set as by %s, but %s=%q and %s=%q are not a valid rank and world size; unset it, or give --num-parts 1 to run without other ranks",
			l.sign, l.name, l.rank, get(l.rank), l.size, get(l.size))
	}
	var job []string
	for _, name := range l.job {
		job = append(job, get(name))
	}
	return Place{Rank: rank, Size: size, Launcher: l.name, Job: strings.Join(job, ".")}, nil
}

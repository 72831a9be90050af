package ranks

import (
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func environment(line string) func(string) string {
	values := map[string]string{}
	for _, pair := range strings.Fields(line) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

const (
	batchScript = "SLURM_JOB_ID=7 SLURM_NTASKS=4 SLURM_PROCID=0 "
	slurmStep   = batchScript + "SLURM_STEP_ID=2 SLURM_STEP_NUM_TASKS=3 SLURM_PROCID=1 "
	openMPI     = "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_NAMESPACE=99 "
)

func TestThePlaceComesFromTheInnermostLauncher(t *testing.T) {
	for line, want := range map[string]Place{
		"": {},

		batchScript:                              {},
		slurmStep + "SLURM_STEP_ID=4294967290":   {},
		slurmStep + "SLURM_STEP_ID=-5":           {},
		"RANK=1 WORLD_SIZE=4 MASTER_ADDR=a":      {},
		"JOB_COMPLETION_INDEX=2 SLURM_NPROCS=16": {},

		slurmStep:           {1, 3, "srun", "7.2"},
		slurmStep + openMPI: {5, 8, "mpirun", "99"},

		slurmStep + "PMI_RANK=1 PMI_SIZE=3":                               {1, 3, "srun", "7.2"},
		slurmStep + "PMI_RANK=2 PMI_SIZE=6 MPI_LOCALNRANKS=2":             {2, 6, "mpiexec", ""},
		slurmStep + openMPI + "TORCHELASTIC_RUN_ID=x RANK=0 WORLD_SIZE=1": {0, 1, "torchrun", "x"},
	} {
		if got, err := placeIn(environment(line), inStepTwo); got != want || err != nil {
			t.Errorf("%s: %+v, %v; want %+v", line, got, err, want)
		}
	}
	for _, line := range []string{"OMPI_COMM_WORLD_SIZE=4", openMPI + "OMPI_COMM_WORLD_RANK=8", openMPI + "OMPI_COMM_WORLD_SIZE=1e9", openMPI + "OMPI_COMM_WORLD_SIZE=999999999"} {
		_, err := placeIn(environment(line), inStepTwo)
		testkit.WantError(t, err, "OMPI_COMM_WORLD_RANK=", "--num-parts 1")
	}
}

func inStepTwo() lineage { return lineage{pid: 50, stepTitle: "slurmstepd: [7.2]"} }

func TestOnlyATaskOfSrunIsARankWhateverItInherits(t *testing.T) {
	const withTerminal = slurmStep + "SLURM_PTY_PORT=40000 SLURM_TASK_PID=50"
	for _, c := range []struct {
		name, line string
		self       lineage
		size       int
	}{
		{"typed in the shell of srun --pty", withTerminal, lineage{pid: 51, terminal: true}, 0},
		{"started by srun --pty itself", withTerminal, lineage{pid: 50, terminal: true}, 3},
		{"started by a script, by an srun in that shell", withTerminal, lineage{pid: 51}, 3},
		{"in a batch script that a step submitted", slurmStep, lineage{stepTitle: "slurmstepd: [9.batch]"}, 0},
		{"in a container, which hides slurmstepd", slurmStep, lineage{}, 3},
	} {
		if got, err := placeIn(environment(c.line), func() lineage { return c.self }); got.Size != c.size || err != nil {
			t.Errorf("%s: %+v, %v", c.name, got, err)
		}
	}
}

func FuzzEnvironment(f *testing.F) {
	f.Add(slurmStep + openMPI)
	f.Add(slurmStep)
	f.Fuzz(func(t *testing.T, line string) {
		if p, err := placeIn(environment(line), inStepTwo); p != (Place{}) && (err != nil || p.Rank < 0 || p.Rank >= p.Size || p.Size > MaxSize) {
			t.Errorf("%+v, %v", p, err)
		}
	})
}

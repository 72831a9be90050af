package traced

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/internal/warnings"
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/command"
	"github.com/iobound/iobound/internal/human"
)

const (
	defaultLength = 1500 * time.Millisecond
	// These are the trials of a loader alone: beside a verdict, and where it is all that is measured.
	sideTrials, aloneTrials = 3, 6
	// profileLengths is how many trials' length the steps are timed for.
	profileLengths = 1.5
)

// Request says which job to measure, and how.
type Request struct {
	Command []string
	// OldCommand is a shell line whose loader takes turns with the job's, or empty.
	OldCommand string
	// LoaderOnly leaves the training steps out.
	LoaderOnly bool
	// Guarded is set if a guard may read the loader's trials.
	Guarded bool
	// Length and Trials are as they were typed, or zero.
	Length time.Duration
	Trials int
	// Limit is how long the job may take to start training, or for a few steps.
	Limit time.Duration

	// Program is the path of iobound, without which iobound.Loader is not tried.
	Program string

	// Group has the other iobounds, each of which starts some of the job's ranks.
	Group    *ranks.Group
	Progress trial.Reporter
	// Announce is called once, when the result holds the rates for a verdict.
	Announce func()
}

// Session is a job that is being measured. Its methods are the steps of that, and write into the result. It must be closed.
type Session struct {
	Request
	out      *result.Result
	training *training
	loader   *alone
	// old is the loader of OldCommand.
	old *alone
	// own is the job's own loader, and live its part.
	own  *source
	live *live

	timed   events
	profile profile
	jobs    []*job
	// restarted is set once the job has been started a second time.
	restarted bool
	announced bool
}

// New starts nothing yet.
func New(q Request, out *result.Result) *Session {
	q.Length = cmp.Or(q.Length, defaultLength)
	return &Session{Request: q, out: out}
}

// Start runs the job up to its first training steps, and opens a copy of its loader.
func (s *Session) Start(ctx context.Context) (err error) {
	s.Progress.Wait("waiting for the job to start training")
	if s.OldCommand != "" {
		if s.old, err = s.startLoader(ctx, command.Shell(s.OldCommand)); err != nil {
			return fmt.Errorf("--baseline-cmd: %w", err)
		}
	}
	if err := s.startJob(ctx); err != nil {
		return err
	}
	return s.describe(s.out, s.training.hellos)
}

func (s *Session) startJob(ctx context.Context) (err error) {
	if s.loader, err = s.startLoader(ctx, s.Command); err != nil {
		return err
	}
	s.training = &training{job: s.loader.job}
	if s.old != nil {
		s.old.Trials, s.old.calibration = nil, nil // they go in pairs with the new loader's
		s.loader.Meter = inTurns(s.loader.Meter, s.old.Part)
	}
	s.loader.AfterTrial = s.recordLoader
	return nil
}

// spent is the time since the job's first batches, without that of starting it again.
func (s *Session) spent() (seconds float64) {
	for _, j := range s.jobs {
		seconds += j.seconds
	}
	return seconds
}

// failedBeyondEpoch reports whether the job crashed after it got more batches than it expects of an epoch.
func (s *Session) failedBeyondEpoch() bool {
	return s.training.hasCrashed && s.training.hook.events().has("overran")
}

// restart is for such a job. From then on, its epochs end.
func (s *Session) restart(ctx context.Context) error {
	s.Progress.Wait("starting the job again, as it needs its epochs to end")
	s.restarted = true
	return s.startJob(ctx)
}

func (s *Session) startLoader(ctx context.Context, args []string) (*alone, error) {
	mode, planned := "measure", sideTrials
	if s.LoaderOnly {
		mode = "loader"
	}
	if s.LoaderOnly || s.Guarded {
		planned = aloneTrials
	}
	// A launcher's task cannot be started again, so it takes no risk with an endless epoch.
	j := &job{group: s.Group, limit: s.Limit, endsEpochs: s.restarted || s.Group != nil}
	s.jobs = append(s.jobs, j)
	if err := j.start(ctx, args, mode); err != nil {
		return nil, j.explain(err)
	}
	s.Progress.Wait("starting a copy of the job's loader")
	copied, opened, err := j.open(ctx, "alone", variant{})
	if err != nil {
		return nil, j.explain(err)
	}
	j.hellos[0].sample = opened.Sample
	a := newAlone(j, copied, s.Length, cmp.Or(s.Trials, planned))
	a.calibrated = (s.LoaderOnly || s.Guarded) && s.Group == nil
	return a, nil
}

// explain says what to do about a command's failure.
func (j *job) explain(err error) error {
	switch {
	case errors.Is(err, errEnded):
		return j.failure(fmt.Errorf("the job ended after %s, too soon to be measured; give it more epochs or steps, as iobound ends it anyway",
			human.Count(j.step, "step")))
	case errors.As(err, &refusal{}):
		return j.failure(fmt.Errorf("the job's loader cannot be measured (%w); watch the job with --observe", err))
	}
	return err
}

// inTurns gives another part a trial with each of a meter's, first every other time.
func inTurns(own trial.Meter, other *trial.Part) trial.Meter {
	return trial.Once(func(ctx context.Context) (taken result.Trial, err error) {
		takeOther := func() error {
			return trial.Loop{}.Run(ctx, []*trial.Part{other}, trial.AtLeast(len(other.Trials)+1, other))
		}
		if len(other.Trials)%2 == 0 {
			if err := takeOther(); err != nil {
				return taken, err
			}
			return own.Trial(ctx)
		}
		if taken, err = own.Trial(ctx); err != nil {
			return taken, err
		}
		return taken, takeOther()
	})
}

func (s *Session) recordLoader() {
	l, t := s.loader.loader(), s.out.Trace
	if s.out.Loader != nil {
		l.Steps, l.Tried, l.Baseline = s.out.Loader.Steps, s.out.Loader.Tried, s.out.Loader.Baseline
	}
	if s.old != nil {
		old := s.old.loader()
		old.Steps = cmp.Or(l.Baseline, old).Steps
		l.Baseline = old
	}
	s.out.Loader = l
	t.ReceiveShare = s.loader.receiveShare()
	t.DataLoader.EpochBatches = max(t.DataLoader.EpochBatches, s.loader.source.EpochBatches)
	for rank, sum := range s.loader.perRank {
		t.Ranks[rank].LoaderImagesPerSec = float64(sum.Images) / sum.Seconds
	}
	compareRanks(s.out, s.launcher(), func(r result.JobRank) float64 { return r.LoaderImagesPerSec })
}

func (q Request) launcher() string {
	if q.Group == nil {
		return ""
	}
	return q.Group.Launcher
}

// Loader is the part that a guard may add trials to.
func (s *Session) Loader() *trial.Part { return s.loader.Part }

// MeasureLoader gives the loader alone the rest of its trials.
func (s *Session) MeasureLoader(ctx context.Context) error {
	s.Progress.Wait("measuring the job's loader")
	return s.training.explain(trial.Loop{}.Finish(ctx, s.loader.Part))
}

// TimeSteps finds where the loader's time goes. If that fails, the rates still stand.
func (s *Session) TimeSteps(ctx context.Context) (err error) {
	s.Progress.Wait("timing the loader's steps")
	length := time.Duration(profileLengths * float64(s.Length))
	if s.timed, err = s.training.timeSteps(ctx, length); errors.As(err, &refusal{}) {
		warnings.Add(s.out, "The loader's steps could not be timed: %v.", err)
	} else if err != nil {
		return err
	}
	s.profile = describeSteps(s.out, s.timed, s.timed.ofRank)
	if s.old != nil {
		timed, err := s.old.job.timeSteps(ctx, length)
		if err != nil && !errors.As(err, &refusal{}) {
			return err
		}
		old := s.out.Loader.Baseline
		old.Steps = newProfile(timed, cpusPerWorker(s.out, old, timed)).steps
	}
	warnOfHook(s.out, s.training.hook.events())
	return nil
}

// Data names the data set that the job reads, or says why it cannot.
func (s *Session) Data() (Data, error) {
	if paths := s.training.hellos[0].Paths; paths != nil {
		return Data{Paths: paths}, nil
	}
	return findData(s.timed, s.profile)
}

// Close ends the job. It may be called again.
func (s *Session) Close() {
	for _, j := range s.jobs {
		j.close()
	}
	s.jobs = nil
}

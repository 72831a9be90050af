package ranks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/iobound/iobound/internal/testkit"
)

const (
	// patient is never reached, and hasty is by a rank that is absent.
	patient, hasty = time.Minute, 1500 * time.Millisecond
	staleToken     = "AAAAAAAAAAAAAAAAAAAAAAAAAA"
)

func placesOf(size int, ranks ...int) (places []Place) {
	if ranks == nil {
		ranks = indexes(size)
	}
	for _, rank := range ranks {
		places = append(places, Place{Rank: rank, Size: size})
	}
	return places
}

// launch is launchInRealTime on a fake clock, so that sleeps and timeouts take no time.
func launch(t *testing.T, folder string, limit time.Duration, places []Place, work func(ctx context.Context, g *Group) error) (ends []error) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { ends = launchInRealTime(t, folder, limit, places, work) })
	return ends
}

// launchInRealTime returns what each process would end with.
func launchInRealTime(t *testing.T, folder string, limit time.Duration, places []Place, work func(ctx context.Context, g *Group) error) []error {
	t.Helper()
	ends := make([]error, len(places))
	var all sync.WaitGroup
	for i, place := range places {
		all.Go(func() {
			ctx, g := Join(t.Context(), place, folder, limit)
			ends[i] = g.Leave(work(ctx, g))
		})
	}
	all.Wait()
	return ends
}

func meetOnce(_ context.Context, g *Group) error { return g.Barrier("once") }

func wantAll(t *testing.T, ends []error, parts ...string) {
	t.Helper()
	for _, err := range ends {
		testkit.WantError(t, err, parts...)
	}
}

func wantEmpty(t *testing.T, folder string) {
	t.Helper()
	if left, _ := filepath.Glob(folder + "/*"); left != nil {
		t.Errorf("left behind: %v %v", left, rendezvous(left[0]).names())
	}
}

func TestNoRankPassesAMeetingBeforeAllHaveCome(t *testing.T) {
	const size, barriers = 5, 25
	var arrived [barriers]atomic.Int32
	folder := filepath.Join(t.TempDir(), "not there yet")
	testkit.Check(t, errors.Join(launchInRealTime(t, folder, patient, placesOf(size), func(_ context.Context, g *Group) error {
		rng := rand.New(rand.NewPCG(uint64(g.Rank), 1))
		for barrier := range barriers {
			time.Sleep(time.Duration(rng.IntN(8)) * time.Millisecond)
			arrived[barrier].Add(1)
			said, err := Gather(g, "a trial", 100*barrier+g.Rank)
			if n := 100 * barrier; err != nil || arrived[barrier].Load() != size || !slices.Equal(said, []int{n, n + 1, n + 2, n + 3, n + 4}) {
				return errors.Join(err, fmt.Errorf("meeting %d ended with %d there, who said %v", barrier, arrived[barrier].Load(), said))
			}
		}
		if said, err := Collect(g, "the end", "\n\"猫"); err != nil || (len(said) == size) != g.Leads() || g.Leads() && said[size-1] != "\n\"猫" {
			return errors.Join(err, fmt.Errorf("collected %q", said))
		}
		return nil
	})...))
	wantEmpty(t, folder)
}

// leaveStale writes what the ranks of an earlier launch would leave, had they been killed at their first barrier.
func leaveStale(t *testing.T, folder string, size int) {
	t.Helper()
	b, leader := rendezvous(filepath.Join(folder, rendezvousName)), status{Place: Place{Size: size}, Barrier: 1, Topic: "once"}
	for rank := 1; rank < size; rank++ {
		name := fmt.Sprint(rank, "-", staleToken)
		leader.Invited = append(leader.Invited, name)
		testkit.Check(t, b.write(name, status{Place: Place{Rank: rank, Size: size}, Leader: "0-" + staleToken, Barrier: 1, Topic: "once", Values: []json.RawMessage{[]byte("false")}}))
		// A time says nothing of which run a file is from.
		testkit.Check(t, os.Chtimes(b.path(name), time.Time{}, time.Now().Add(time.Duration(2*rank-3)*time.Hour)))
	}
	testkit.Check(t, b.write("0-"+staleToken, leader))
	testkit.Check(t, os.WriteFile(b.path("1-"+strings.Repeat("B", 26)), []byte(`{"Rank": 1, "Si`), 0o644))
	testkit.Check(t, unix.Mkfifo(b.path("2-"+strings.Repeat("C", 26)), 0o644))
}

func TestFilesOfAnEarlierRunAreNotTakenForRanks(t *testing.T) {
	folder := t.TempDir()
	leaveStale(t, folder, 3)
	testkit.Check(t, errors.Join(launch(t, folder, patient, placesOf(3), meetOnce)...))
	wantAll(t, launch(t, folder, hasty, placesOf(3, 0), meetOnce), "ranks 1 and 2 did not arrive", folder, "--rank-timeout")
	wantAll(t, launch(t, folder, hasty, placesOf(3, 1, 2), meetOnce), "rank 0 did not arrive")
}

func TestARunClearsAwayWhatAnEarlierOneLeft(t *testing.T) {
	folder := t.TempDir()
	b := rendezvous(filepath.Join(folder, rendezvousName))
	testkit.Check(t, b.write("1-"+staleToken, status{Place: Place{Rank: 1, Size: 2}}))
	testkit.Check(t, errors.Join(launch(t, folder, patient, placesOf(2), func(_ context.Context, g *Group) error {
		time.Sleep(2*longestHeartbeat + longestPause)
		return g.Barrier("late")
	})...))
	wantEmpty(t, folder)
}

func TestEveryRankNamesTheOneThatNeverArrives(t *testing.T) {
	folder := t.TempDir()
	wantAll(t, launch(t, folder, hasty, placesOf(4, 0, 1, 3), meetOnce), "rank 2 did not arrive")
	wantEmpty(t, folder)
}

func TestOneRanksErrorEndsAllWithItsWords(t *testing.T) {
	for _, failing := range []int{0, 2} {
		folder := t.TempDir()
		ends := launch(t, folder, patient, placesOf(3), func(ctx context.Context, g *Group) error {
			if err := g.Barrier("first"); err != nil || g.Rank == failing {
				return errors.Join(err, errors.New("the disk is on fire"))
			}
			<-ctx.Done()
			return ctx.Err()
		})
		wantAll(t, ends, "the disk is on fire", fmt.Sprint("rank ", failing))
		wantEmpty(t, folder)
	}
}

func TestARankThatFailsAtOnceIsStillHeard(t *testing.T) {
	for _, failing := range [][]int{{0}, {1}, {0, 1, 2}} {
		wantAll(t, launch(t, t.TempDir(), patient, placesOf(3), func(_ context.Context, g *Group) error {
			if slices.Contains(failing, g.Rank) {
				return errors.New("no such file")
			}
			return g.Barrier("first")
		}), "no such file")
	}
}

func TestABusyRankIsNotTakenForDead(t *testing.T) {
	testkit.Check(t, errors.Join(launch(t, t.TempDir(), hasty, placesOf(3), func(_ context.Context, g *Group) error {
		time.Sleep(time.Duration(g.Rank) * hasty)
		return g.Barrier("late")
	})...))
}

func TestALivingRankThatHangsIsNamedInTheEnd(t *testing.T) {
	l := newLeader(endpoint{rendezvous: rendezvous(t.TempDir()), limit: time.Second}, 3)
	l.peers[1], l.peers[2] = &peer{status: status{Barrier: 1}, heard: time.Now()}, &peer{heard: time.Now()}
	_, _, err := l.poll(&status{}, &arrival{topic: "opening", since: time.Now().Add(-time.Minute)}, true)
	testkit.WantError(t, err, `rank 2 kept the others waiting at "opening"`)
}

func TestRanksThatDoNotFitTogetherAreRefused(t *testing.T) {
	wantAll(t, launch(t, t.TempDir(), patient, append(placesOf(2, 0), placesOf(3, 1)...), meetOnce), "same --num-parts")
	wantAll(t, launch(t, t.TempDir(), patient, placesOf(3, 0, 1, 1), meetOnce), "own --part-index")
	wantAll(t, launch(t, t.TempDir(), patient, placesOf(2), func(_ context.Context, g *Group) error { return g.Barrier(fmt.Sprint("step ", g.Rank)) }), `"step 1"`, "same flags")
	file := testkit.Files(t, map[string][]byte{"out": nil}) + "/out"
	wantAll(t, launch(t, file, patient, placesOf(2), meetOnce), "cannot exchange files in "+file)
}

func TestTwoLaunchesInOneFolderKeepApart(t *testing.T) {
	places := append(placesOf(2), placesOf(2)...)
	places[0].Job, places[1].Job = "a", "a"
	testkit.Check(t, errors.Join(launch(t, t.TempDir(), patient, places, func(_ context.Context, g *Group) error {
		jobs, err := Gather(g, "jobs", g.Job)
		if err == nil && jobs[0] != jobs[1] {
			err = fmt.Errorf("jobs %q met", jobs)
		}
		return err
	})...))
}

func TestANoteThatIsHalfRewrittenIsNoNews(t *testing.T) {
	old, now := seal([]byte(`{"Meeting":19,"Beat":41}`)), seal([]byte(`{"Meeting":20,"Beat":42}`))
	for cut := range now {
		for _, torn := range [][]byte{now[:cut], slices.Concat(now[:cut], old[cut:])} {
			if n, whole := unseal(torn); whole && n.Barrier != n.Heartbeat-22 {
				t.Errorf("%q is read as %+v", torn, n)
			}
		}
	}
}

func FuzzNote(f *testing.F) {
	f.Add([]byte(`{"Rank":1,"Size":3,"Leader":"me","Meeting":1,"Topic":"once","Says":[1]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		l := newLeader(endpoint{rendezvous: rendezvous(t.TempDir()), name: "me", limit: patient, began: time.Now()}, 3)
		testkit.Check(t, os.WriteFile(l.rendezvous.path("1-"+staleToken), seal(text), 0o644))
		own := status{Place: Place{Size: 3}}
		for range 3 {
			if answer, _, _ := l.poll(&own, &arrival{topic: "once", since: time.Now()}, true); answer != nil {
				t.Error("one note stood for two ranks")
			}
		}
	})
}

package ratelog

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

const (
	// So many lines of rates are a loop's, even if no word says that it trains.
	loopLines = 3
	// A series is another's rival if it has this share of its lines or its time, and its rate is off by this factor.
	rivalShare, rivalFactor = 0.5, 1.2
)

var errAllZero = errors.New("all of its rates are zero, so nothing was loaded in that time; give one in which the program gets going")

// choose picks the series to go by, or says why there is none.
func (p *Parser) choose(scope Scope) (*series, error) {
	var fitting, unfitting []*series
	for _, s := range p.series {
		switch {
		case s.lines+s.unreadable == 0 || p.countsPasses(s):
		case s.role == either || (s.role == loading) == p.options.Loader:
			fitting = append(fitting, s)
		default:
			unfitting = append(unfitting, s)
		}
	}
	slices.SortStableFunc(fitting, func(a, b *series) int {
		return cmp.Or(slices.Compare(a.standing(scope), b.standing(scope)), cmp.Compare(b.weight(), a.weight()))
	})
	switch {
	case fitting != nil && (unfitting == nil || fitting[0].source <= fromProgram):
		return fitting[0], rivalry(fitting, scope)
	case unfitting != nil && p.options.Loader:
		return nil, fmt.Errorf("its lines are a training job's (%s), whose rate is not the loader's alone; give it to --gpu-log or --gpu-cmd", unfitting[0].program)
	case unfitting != nil:
		return nil, errors.New("its lines are those of MXNet's --test-io, which measure the loader and not the GPU; give it to --loader-log or --loader-cmd")
	}
	return nil, p.whyNone()
}

func (p *Parser) whyNone() error {
	switch {
	case slices.ContainsFunc(p.series, func(s *series) bool { return s.leadingZeros > 0 }):
		return errAllZero
	case p.otherLines > 0:
		return errors.New("its only rates are those of validation, testing or other work; give one with training steps in it")
	case p.lines == 0:
		return errors.New(`it has no lines at all; make sure that the loop runs long enough to print some, such as "812.5 images/sec"`)
	case p.options.Pattern != nil:
		return fmt.Errorf("--rate-regex finds no rate in its %d lines; try the expression with grep -P", p.lines)
	}
	return fmt.Errorf(`none of its %d lines holds a known rate; print lines such as "812.5 images/sec", or describe yours with --rate-regex`, p.lines)
}

// standing is lower for a series that is more surely training's, and tells more of it.
func (s *series) standing(scope Scope) []int {
	trains := s.source <= fromProgram || s.trains || s.source != fromBar && s.lines >= loopLines
	needsBatch := s.perBatch && scope.BatchSize == 0 && !s.showsBatch()
	isDoubtful := s.doubt&(bareTime|noRateUnit) != 0
	isSummary := s.source == fromSummary && !needsBatch && scope.BatchSize > 0
	var standing []int
	for _, isWorse := range []bool{s.source != fromUser, !trains, isDoubtful, isSummary, needsBatch && !s.timed, s.source >= fromBar, !s.hasLoss && s.source == fromFields} {
		standing = append(standing, 0)
		if isWorse {
			standing[len(standing)-1] = 1
		}
	}
	return append(standing, int(s.source))
}

// weight is the seconds that a bar ran, or else the count of lines.
func (s *series) weight() (weight float64) {
	if s.source != fromBar || s.lines == 0 {
		return float64(s.lines + s.unreadable)
	}
	for _, last := range passEnds(s.longest()) {
		weight += last.total.value
	}
	return weight
}

// countsPasses reports whether a bar takes one step for each pass of another, and so counts epochs.
func (p *Parser) countsPasses(outer *series) bool {
	if outer.source != fromBar || outer.lines == 0 || outer.latest().pass > 0 {
		return false
	}
	last := outer.latest()
	return slices.ContainsFunc(p.series, func(inner *series) bool {
		if inner == outer || inner.source != fromBar || inner.lines == 0 || inner.latest().length <= last.length {
			return false
		}
		return inner.latest().pass+1 >= last.step && inner.weight() >= rivalShare*outer.weight()
	})
}

// rivalry is an error if the first series has no better claim to be training than the second.
func rivalry(sorted []*series, scope Scope) error {
	if len(sorted) < 2 || sorted[0].lines == 0 || sorted[1].lines == 0 {
		return nil
	}
	first := sorted[0]
	second := sorted[1]
	cost := func(s *series) float64 { return medianOf(s.longest(), func(p point) float64 { return p.cost.value }) }
	isAlike := slices.Equal(first.standing(scope), second.standing(scope)) && first.perBatch == second.perBatch && first.timed == second.timed && first.scope == second.scope
	if !isAlike || second.weight() < rivalShare*first.weight() || within(rivalFactor, cost(first), cost(second)) {
		return nil
	}
	return fmt.Errorf("it has two kinds of line with different rates, %q and %q; keep only the right kind, as with grep, or pick it out with --rate-regex",
		first.latest().line, second.latest().line)
}

package machine

import (
	"context"

	"github.com/iobound/iobound/bench/internal/meter"
	"github.com/iobound/iobound/bench/internal/pagecache"
	"github.com/iobound/iobound/bench/internal/ranks"
	"github.com/iobound/iobound/bench/internal/trial"
	"github.com/iobound/iobound/bench/result"
)

// soloTurn is a measurement that some ranks take while the others are idle.
type soloTurn struct {
	topic        string
	needed, mine bool
	newMeter     func(meter.Harness) *meter.Meter
	into         **result.Rate
}

// MeasureAlone times the typical rank by itself, to show what the ranks cost each other, and likewise a straggler.
func (m *Machine) MeasureAlone(ctx context.Context) error {
	group := m.harness.Loop.Group
	if group == nil {
		return nil
	}
	own := m.allCPUs.Rate()
	own.Trials = nil
	each, err := ranks.Gather(group, "the rates", own)
	if err != nil {
		return err
	}
	decoding := func(h meter.Harness) *meter.Meter {
		return h.Decoding("one rank alone", m.allCPUs.Workers(), h.Cache.State, h.Side(half))
	}
	reading := func(h meter.Harness) *meter.Meter {
		return h.Reading("storage, alone", pagecache.Cold, h.Cache.Order(pagecache.Cold), h.Side(half))
	}
	var alone result.Alone
	typical, slowest, lagging := ranks.Standings(each)
	readsCold, home := m.out.Storage != nil && m.out.Storage.Cold != nil, group.Allocations[typical]
	for _, turn := range []soloTurn{
		{"one rank's pipeline", true, group.Rank == typical, decoding, &alone.Pipeline},
		{"the straggler's pipeline", lagging != nil, group.Rank == slowest, decoding, &alone.Pipeline},
		{"one rank's reading", readsCold, group.Rank == typical, reading, &alone.Cold},
		// This tells the storage's limit from that of a node's own link.
		{"one node's reading", readsCold && home.Neighbours > 1 && home.Neighbours < group.Size, group.Allocation().Node == home.Node, reading, &alone.NodeCold},
	} {
		if err := m.takeSoloTurn(ctx, turn); err != nil {
			return err
		}
	}
	if alone != (result.Alone{}) {
		m.out.Alone = &alone
	}
	return nil
}

func (m *Machine) takeSoloTurn(ctx context.Context, turn soloTurn) error {
	if !turn.needed {
		return nil
	}
	h := m.harness
	return h.Loop.Apart(turn.topic, turn.mine, func(solo trial.Loop) error {
		h.Loop = solo
		one := turn.newMeter(h)
		if err := h.Measure(ctx, one); err != nil {
			return err
		}
		*turn.into = new(one.Rate())
		return nil
	})
}

package demand

import (
	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/ratelog"
)

// FromJob says what a job's log shows of demand, and what the job achieved. source is "log" or
// "command". A job on synthetic data achieved nothing that bears on the loading of real data.
func FromJob(reading *ratelog.Reading, source string, synthetic bool) (*result.Demand, *result.Achieved) {
	d := &result.Demand{Rate: reading.Rate, Source: source, Log: reading.Log, Synthetic: synthetic || reading.Synthetic}
	if reading.Fed != nil {
		d.Rate = *reading.Fed
	}
	if d.Synthetic {
		return d, nil
	}
	d.LowerBound = reading.Fed == nil
	return d, &result.Achieved{Rate: reading.Rate, Log: reading.Log, DataWaitShare: reading.WaitShare}
}

package format

import (
	"context"

	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

// Options converts from loader.Options, which documents the fields.
type Options struct {
	Root, Set, Index                 string
	WithoutIndex                     bool
	Column, Samples                  string
	MaxRecordBytes, MaxInflatedBytes int64
	MaxNesting                       int
	MaxRequests, MaxDownloadBytes    int64
}

// Request is the state of one call of loader.Open.
type Request struct {
	Options Options
	Store   store.Store
	Formats Table
	// Budget counts the memory that the data set's indexes take.
	Budget *limit.Budget
	// Info is filled in as the data set is opened.
	Info *Info
	// Listings has the folders that detection listed, by store.AsFolder of their path.
	Listings map[string]*listing.Folder

	// isTrial is set while Suggest tries a path.
	isTrial bool
}

// NewRequest starts a request, with the default for each limit that is zero.
func NewRequest(s store.Store, formats Table, options Options) *Request {
	limits := limit.Limits{RecordBytes: options.MaxRecordBytes, InflatedBytes: options.MaxInflatedBytes, Nesting: options.MaxNesting}
	return &Request{
		Options:  options,
		Store:    s,
		Formats:  formats,
		Budget:   &limit.Budget{Limits: limits.Complete()},
		Info:     &Info{Set: options.Set, Order: "shuffle"},
		Listings: map[string]*listing.Folder{},
	}
}

// OpenAs opens the paths in a given format. A format calls it to hand its data to another.
func (r *Request) OpenAs(ctx context.Context, f Format, paths []string) (Source, error) {
	r.Info.Kind = f.Traits().Name
	return f.Open(ctx, r, paths)
}

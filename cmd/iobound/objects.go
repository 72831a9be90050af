package main

import (
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/loader"
)

func addObjectFlags(flags *pflag.FlagSet, options *loader.Options) {
	flags.Var(size(&options.MaxRequests, "N", "a number of requests, such as 5M"), "max-requests", "stop after this many requests to object storage, per rank (default 1M)")
	flags.Var(size(&options.MaxDownloadBytes, "SIZE", "a size, such as 200GB"), "max-download", "stop after this many bytes from object storage, per rank (default 25GB)")
}

// tellTraffic says what a verb without a result has asked of object storage, if anything.
func tellTraffic(stderr io.Writer, t *loader.Traffic) {
	if t != nil {
		tell(stderr, fmt.Sprintf("object storage: %s (%s retried, %s throttled) and %s",
			human.Count(int(t.Requests), "request"), human.Number(int(t.Retries)), human.Number(int(t.Throttled)), human.Bytes(t.Bytes)))
	}
}

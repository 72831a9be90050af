package warnings

import "github.com/iobound/iobound/internal/human"

// NearCap is the warning for measurements that were left out.
const NearCap = "Some sweeps, trials or fixes were left out, to stay within the caps on object storage. Raise --max-download and --max-requests to get them all."

// notableRetries is the share of requests from which retries show in a rate.
const notableRetries = 0.01

func (r Run) checkRetries() {
	o := r.ObjectStorage
	switch {
	case o == nil || float64(o.Retries) < notableRetries*float64(o.Requests):
	case 2*o.Throttled >= o.Retries:
		r.warn("The server throttled %s of the requests. The rates include the waits; training needs fewer and larger reads, or a higher limit.",
			human.Percent(float64(o.Throttled)/float64(o.Requests)))
	case o.Retries > 1: // one finds a bucket's region
		r.warn("%s of the requests to object storage were retries, after a server's error or a lost connection. The rates include them; check the network.",
			human.Percent(float64(o.Retries)/float64(o.Requests)))
	}
}

package meter

// spareShare is the share of a cap that may be used before only the deciding rates are measured.
const spareShare = 0.5

// CapShare is how much of the nearer cap on object storage will be used after some more bytes, or zero if the images are elsewhere.
func (h Harness) CapShare(moreBytes int64) float64 {
	if !h.Data.InObjectStorage() {
		return 0
	}
	t := h.Data.Traffic()
	return max(float64(t.Requests)/float64(t.MaxRequests), float64(t.Bytes+moreBytes)/float64(t.MaxBytes))
}

// CanSpare reports whether the caps allow some bytes for a rate that decides nothing.
func (h Harness) CanSpare(bytes int64) bool { return h.CapShare(bytes) <= spareShare }

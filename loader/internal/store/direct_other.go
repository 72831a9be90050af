//go:build !linux

package store

// Other systems have no way past the cache, and a run says that its cold reads are not proved.
const directFlag = 0

func evict(int, int64, int64) {}

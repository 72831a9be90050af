package result

import (
	"fmt"

	"github.com/iobound/iobound/internal/human"
)

// Storage is the rate of reading without decoding.
type Storage struct {
	// Warm is from the page cache.
	Warm *Rate `json:"warm,omitempty"`
	// AsFound is of images that were new to the run, with the page cache as it was. It is
	// absent if the run read the whole data set.
	AsFound *Rate `json:"as_found,omitempty"`
	// Cold is past the page cache.
	Cold *Rate `json:"cold,omitempty"`
	// State is "warm" or "cold": the one that the pipeline, the loader and the verdict are for.
	State string `json:"state,omitempty"`

	FileSystem string `json:"file_system,omitempty"`
	// RequestPerImage is set if each image in object storage is a file of its own.
	RequestPerImage bool `json:"request_per_image,omitempty"`
	// Cache is there if the file system limits what stays cached by itself.
	Cache *CacheLimit `json:"cache,omitempty"`
	// Fits is set if the data set fits in Cache or, without one, takes under 90% of the host's available memory.
	Fits bool `json:"fits_in_memory,omitempty"`
	// HitShare is the share of reads that the cache would serve in later epochs, if it does not.
	HitShare float64 `json:"hit_share,omitempty"`
	// WarmShare is the share of the data set that the warm rates looped over.
	WarmShare  float64        `json:"warm_share,omitempty"`
	ColdProof  *ColdProof     `json:"cold_proof,omitempty"`
	ColdDetail *StorageDetail `json:"cold_detail,omitempty"`
	WarmDetail *StorageDetail `json:"warm_detail,omitempty"`

	// Readers and Orders are short measurements, cold if that was measured at all.
	Readers []ReadPoint `json:"readers,omitempty"`
	Orders  []ReadPoint `json:"orders,omitempty"`
	// KneeReaders is the fewest that reach 90% of the best of Readers.
	KneeReaders int `json:"knee_readers,omitempty"`
	// Calibration goes with the trials in State.
	Calibration []Calibration `json:"calibration,omitempty"`
}

// CacheLimit is what GPFS, BeeGFS, Lustre or ZFS keeps cached on a node.
type CacheLimit struct {
	// Name is for a sentence, and Setting is the file system's own name for what limits it.
	Name    string `json:"name"`
	Setting string `json:"setting"`
	// Bytes is how much of the data set it can hold. Files is there if their number is what limits that.
	Bytes int64 `json:"bytes"`
	Files int   `json:"files,omitempty"`
	// Assumed is set if the settings could not be read in full, and a default stands in.
	Assumed bool `json:"assumed,omitempty"`
}

// String says what it holds, as a clause.
func (c *CacheLimit) String() string {
	switch {
	case c.Files > 0:
		return fmt.Sprintf("%s holds %s files", c.Name, human.Number(c.Files))
	case c.Bytes == 0:
		return c.Name + " keeps nothing between epochs"
	}
	return c.Name + " holds " + human.Bytes(c.Bytes)
}

// ColdProof says how far cold reads are known to have reached the storage.
type ColdProof struct {
	// Method is "direct", or "evict" where the file system has no direct reads.
	Method string `json:"method"`
	// DeviceShare is the bytes that a device read for the process, over the bytes that it asked for.
	DeviceShare *float64 `json:"device_share,omitempty"`
	Proved      bool     `json:"proved"`
	// Doubt says why not.
	Doubt string `json:"doubt,omitempty"`
}

// StorageDetail goes with the rate of one cache state.
type StorageDetail struct {
	BytesPerSec float64 `json:"bytes_per_sec"`
	// AtLoader has as many readers as a loader has workers. The latencies are from it.
	AtLoader   ReadPoint `json:"at_loader"`
	OpenMillis *Latency  `json:"open_ms,omitempty"`
	ReadMillis *Latency  `json:"read_ms,omitempty"`
}

// Latency is the median and the 99th percentile.
type Latency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// ReadPoint is the storage's rate with one order and one number of reads in flight.
type ReadPoint struct {
	Order   string `json:"order"`
	Readers int    `json:"readers"`
	Rate
	// Before is there if the point was tried as a fix. It is the present setting, whose trials took turns with the point's.
	Before *ReadPoint `json:"before,omitempty"`
}

// Rate returns the rate that the verdict rests on, or nil.
func (s *Storage) Rate() *Rate {
	switch {
	case s == nil:
		return nil
	case s.State == "cold":
		return s.Cold
	case s.State == "" && s.AsFound != nil:
		return s.AsFound
	}
	return s.Warm
}

// Detail returns the one that goes with Rate, or nil.
func (s *Storage) Detail() *StorageDetail {
	switch {
	case s == nil:
		return nil
	case s.State == "cold":
		return s.ColdDetail
	}
	return s.WarmDetail
}

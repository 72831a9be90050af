package result

// StageTime is where one pool of the pipeline spends its time. The three shares add up to 1.
type StageTime struct {
	// Name is "read" or "decode".
	Name      string  `json:"name"`
	BusyShare float64 `json:"busy_share"`
	// StarvedShare is waiting for the stage before, and BlockedShare for the one after.
	StarvedShare float64 `json:"starved_share"`
	BlockedShare float64 `json:"blocked_share"`
}

// CPUSplit is the CPU milliseconds that an image takes in each step.
type CPUSplit struct {
	// Read is absent where reading was not measured alone, and then the others include it.
	Read   float64 `json:"read,omitempty"`
	Decode float64 `json:"decode"`
	// Resize includes flipping and normalising, which are done in the same pass.
	Resize float64 `json:"resize"`
}

// Paced is what happened to a consumer that took the pipeline's batches at the rate of demand.
type Paced struct {
	Seconds             float64 `json:"seconds"`
	WaitShare           float64 `json:"wait_share"`
	LongestStallSeconds float64 `json:"longest_stall_seconds"`
	// Timeline is the share of waiting in each of some equal slices of the time.
	Timeline []float64 `json:"timeline"`
}

// Profile describes a random sample of the data set.
type Profile struct {
	Sampled int            `json:"sampled"`
	Codecs  map[string]int `json:"codecs"`
	// Width, Height and Bytes are the least, the median and the most.
	Width  [3]int `json:"width"`
	Height [3]int `json:"height"`
	Bytes  [3]int `json:"bytes"`
	// Thumbnails are of a batch, after its crops and flips.
	Thumbnails []Thumbnail `json:"thumbnails,omitempty"`
}

// Thumbnail is one image of a batch.
type Thumbnail struct {
	Name  string `json:"name"`
	Label string `json:"label,omitempty"`
	JPEG  []byte `json:"jpeg"`
}

// Experiment is a change that was tried on a sample, in iobound's pipeline.
type Experiment struct {
	// Name is "resize", "uint8", "pack" or "gpu_decode".
	Name string `json:"name"`
	// Before and After are the pipeline's rates from a warm cache, whose trials took turns. Packing has neither.
	Before *Rate `json:"before,omitempty"`
	After  *Rate `json:"after,omitempty"`
	// Cold is the changed sample's storage rate, if it was measured on the data's own file system.
	Cold *Rate `json:"cold,omitempty"`
	// StorageBefore is the rate of reading the data as it is, whose trials took turns with Cold's.
	StorageBefore *Rate `json:"storage_before,omitempty"`
	// ShortSide is what the images were resized to, and BytesShare what was left of their size.
	ShortSide  int     `json:"short_side,omitempty"`
	BytesShare float64 `json:"bytes_share,omitempty"`
	// Format is that of the trial files of "resize" and "pack": "folder", "tar" or "recordio". Older results have none, and tried RecordIO.
	Format string `json:"format,omitempty"`
	// Code is the command that writes the whole data set like that, if there is one.
	Code string `json:"code,omitempty"`
	// Engine is the one that decoded on the GPUs.
	Engine  string   `json:"engine,omitempty"`
	Decoded *Decoded `json:"decoded,omitempty"`
}

// Epoch is the predicted training rate in one state of the page cache, and the time that it gives.
type Epoch struct {
	ImagesPerSec float64 `json:"images_per_sec"`
	Seconds      float64 `json:"seconds"`
}

// Fix is a change that would speed training up.
type Fix struct {
	// Name is "workers", "straggler", "cpus", "readers", "order", "uint8", "pack", "resize", "cache", "loader" or "gpu_decode".
	// For a traced job it may also be a name of Tried, "drop_transform", "gpu_normalize" or "lock".
	Name string `json:"name"`
	// Setting says what to change, and Code has the lines to type.
	Setting string `json:"setting"`
	Code    string `json:"code,omitempty"`
	// Basis is that of the gain in the stage that it changes: "measured", "derived" or "untested".
	Basis string `json:"basis"`
	// SeenIn is "pipeline", "stock_loader" or "your_loader".
	SeenIn string `json:"seen_in,omitempty"`
	// PredictedImagesPerSec is the training rate with this change alone, and Gain that over the present one.
	PredictedImagesPerSec float64 `json:"predicted_images_per_sec,omitempty"`
	Gain                  float64 `json:"gain,omitempty"`
	// Interval is the 95% interval of Gain. It lies above 1, or the fix is not listed.
	Interval [2]float64 `json:"interval,omitzero"`
}

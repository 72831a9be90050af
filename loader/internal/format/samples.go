package format

import "strings"

// CountFilesHint ends Info.Understood where several images make one sample.
const CountFilesHint = "To count each image by itself, add --samples files."

// CountsFiles reports whether each image is a sample by itself.
func (o Options) CountsFiles() bool { return o.Samples == "files" }

// Understand adds sentences to Understood.
func (i *Info) Understand(text string) { i.Understood = strings.TrimSpace(i.Understood + " " + text) }

// ImagesPerSample is Info.ImagesPerSample, for samples that have so many further images in all.
func ImagesPerSample(samples, others int) float64 {
	if others == 0 {
		return 0
	}
	return float64(samples+others) / float64(samples)
}

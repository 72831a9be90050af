package traced

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

var (
	imageEndings  = []string{".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".ppm"}
	packedEndings = []string{".tar", ".tar.gz", ".tgz", ".rec"}
)

// files are those with one of some endings that the workers opened.
func (all events) files(endings []string) (paths []string) {
	for _, e := range all {
		for _, path := range e.Files {
			if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(path), ending) }) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// dataPaths names the data set that the workers read, as loader.Open takes it, or is nil.
func (all events) dataPaths() []string {
	if packed := all.files(packedEndings); packed != nil {
		return packed
	}
	if root := commonFolder(all.files(imageEndings)); root != "" {
		return []string{root}
	}
	return nil
}

// commonFolder is empty for sorted paths that share no more than a top folder such as /home, which would hold far more than the data.
func commonFolder(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	first, last := paths[0], paths[len(paths)-1]
	folder := filepath.Dir(first)
	for folder != filepath.Dir(folder) && !strings.HasPrefix(last, folder+"/") {
		folder = filepath.Dir(folder)
	}
	depth := strings.Count(strings.TrimSuffix(folder, "/"), "/")
	if depth == 0 || depth == 1 && strings.Count(first, "/") > 3 {
		return ""
	}
	return folder
}

// Data is the data set that a job reads.
type Data struct {
	// Paths are as loader.Open takes them.
	Paths []string
	// imagesPerSample is how many image files the job opens for one. It is zero for packed data.
	imagesPerSample float64
}

func findData(timed events, p profile) (Data, error) {
	paths := timed.dataPaths()
	if paths == nil {
		return Data{}, errors.New("the job's workers were not seen to open image files, tar shards or RecordIO below one folder")
	}
	return Data{Paths: paths, imagesPerSample: timed.imageShareOfFiles() * p.opensPerImage}, nil
}

// CheckSamples fails if the job's samples have another number of images than iobound's, whose rate would then have another unit.
func (d Data) CheckSamples(imagesPerSample float64) error {
	const allowed = 0.5
	own := max(1, imagesPerSample)
	if d.imagesPerSample == 0 || math.Abs(max(1, d.imagesPerSample)-own) <= allowed {
		return nil
	}
	if own == 1 {
		return errors.New("a sample of the job's has several images, and iobound cannot tell which belong together")
	}
	return fmt.Errorf("the job opens %.2g images for a sample, and iobound finds %.2g", d.imagesPerSample, own)
}

func (all events) imageShareOfFiles() float64 {
	return float64(len(all.files(imageEndings))) / float64(max(1, len(all.files([]string{""}))))
}

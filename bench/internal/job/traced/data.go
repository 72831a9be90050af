package traced

import (
	"errors"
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

// findData refuses data of which iobound's pipeline would count files where the job counts samples.
func findData(timed events, p profile) ([]string, error) {
	const several = 1.5
	paths := timed.dataPaths()
	switch {
	case paths == nil:
		return nil, errors.New("the job's workers were not seen to open image files, tar shards or RecordIO below one folder")
	case timed.imageShareOfFiles()*p.opensPerImage > several:
		return nil, errors.New("a sample of the job's has several images")
	}
	return paths, nil
}

func (all events) imageShareOfFiles() float64 {
	return float64(len(all.files(imageEndings))) / float64(max(1, len(all.files([]string{""}))))
}

package tfrecord

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/internal/human"
	"github.com/iobound/iobound/internal/limit"
	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

const maxInfoBytes = 64 << 20

// tfdsName is NAME-SPLIT.tfrecord-00000-of-00004. A data set's name has no hyphen, and a split's may.
var tfdsName = regexp.MustCompile(`^[^-]+-(.+)\.tfrecord-(\d+)-of-(\d+)$`)

// split is what TFDS's dataset_info.json states of one. It writes large numbers as strings.
type split struct {
	Name string `json:"name"`
	// Bytes is the size of the records, without their frames. The files' size is accepted as well.
	Bytes        json.Number   `json:"numBytes"`
	ShardLengths []json.Number `json:"shardLengths"`
}

func (s split) records() int {
	total := 0
	for _, length := range s.ShardLengths {
		n, _ := strconv.Atoi(length.String())
		total += n
	}
	return total
}

// readSplits returns nil unless all the files are TFDS's, beside their dataset_info.json.
func readSplits(ctx context.Context, r *format.Request, paths []string) []split {
	folder, _ := filepath.Split(paths[0])
	isOther := func(path string) bool {
		own, name := filepath.Split(path)
		return own != folder || !tfdsName.MatchString(name)
	}
	path := folder + "dataset_info.json"
	if slices.ContainsFunc(paths, isOther) || !store.Exists(ctx, r.Store, path) {
		return nil
	}
	var info struct {
		Splits []split `json:"splits"`
	}
	err := store.Parse(ctx, r.Store, path, func(file *io.SectionReader) error {
		return json.NewDecoder(io.LimitReader(file, maxInfoBytes)).Decode(&info)
	})
	if err != nil {
		r.Info.Warnf("The splits are told by the files' names, because their description cannot be read: %v.", err)
		return nil
	}
	return info.Splits
}

// readClassNames returns nil unless TFDS listed the names of the feature "label" beside a file.
func readClassNames(ctx context.Context, r *format.Request, path string) []string {
	folder, _ := filepath.Split(path)
	text, err := r.Store.ReadFile(ctx, folder+"label.labels.txt", new([]byte), limit.Limits{RecordBytes: maxInfoBytes}, store.ReadOptions{})
	if err != nil || len(text) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

func tfdsSplit(path string) string { return tfdsName.FindStringSubmatch(filepath.Base(path))[1] }

// chooseSplit keeps the files of info.Set among TFDS's, by default train.
func chooseSplit(paths []string, info *format.Info) ([]string, error) {
	known := map[string]bool{}
	for _, path := range paths {
		known[tfdsSplit(path)] = true
	}
	switch {
	case info.Set == "" && known["train"]:
		info.Set = "train"
	case info.Set == "" && len(known) == 1:
		info.Set = tfdsSplit(paths[0])
	case info.Set == "val" && !known["val"] && known["validation"]:
		info.Set = "validation"
	}
	info.Set = cmp.Or(info.Set, "all")
	if info.Set == "all" {
		return paths, nil
	}
	if !known[info.Set] {
		return nil, fmt.Errorf("%s: %w", format.Listed(info.Paths), format.NoSuchSet(info.Set, known))
	}
	return slices.DeleteFunc(paths, func(path string) bool { return tfdsSplit(path) != info.Set }), nil
}

// chooseByName goes by the files' names or, where those name no split, by their folders'.
func chooseByName(paths []string, info *format.Info) ([]string, error) {
	if slices.ContainsFunc(paths, func(path string) bool { return format.SplitOf(filepath.Base(path)) != "" }) {
		return format.ChoosePaths(paths, info)
	}
	var folders []string
	for _, path := range paths {
		folders = append(folders, filepath.Dir(path))
	}
	chosen, err := format.ChoosePaths(slices.Compact(folders), info)
	return slices.DeleteFunc(paths, func(path string) bool { return !slices.Contains(chosen, filepath.Dir(path)) }), err
}

// checkSplit compares a whole split with its description, since a file that is cut between two records looks whole.
func (s *source) checkSplit(stated split, info *format.Info) {
	parts := s.set.Parts
	bytes, _ := stated.Bytes.Int64()
	frameBytes := int64(stated.records()) * (headerBytes + footerBytes)
	lacksBytes := bytes > 0 && s.set.Bytes < bytes+frameBytes && s.set.Bytes != bytes && !s.streams()
	var problem string
	switch {
	case len(parts) < len(stated.ShardLengths):
		problem = fmt.Sprintf("missing: the split has %s, and %d are here", human.Count(len(stated.ShardLengths), "file"), len(parts))
	case lacksBytes, !s.separate && !info.Estimated && info.Images < stated.records():
		problem = "truncated: the split's files hold fewer than its " + human.Count(stated.records(), "record")
	default:
		return
	}
	folder, _ := filepath.Split(parts[0].Path)
	path := folder + "dataset_info.json"
	info.LeaveOut(path, fmt.Errorf("%s; copy or build the data set again", problem))
	info.Warnf("%s: %s.", path, problem)
}

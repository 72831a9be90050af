package huggingface

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/iobound/iobound/loader/internal/format"
	"github.com/iobound/iobound/loader/internal/store"
)

// maxSideBytes bounds what is read of a card or a state.json.
const maxSideBytes = 4 << 20

// choose returns the shards of one config, with those that should be there and are not.
func (t *tree) choose(ctx context.Context, r *format.Request) ([]shard, error) {
	if len(t.shards) == 0 {
		return nil, fmt.Errorf("%s: its Parquet or Arrow files are gone; try again", t.root)
	}
	for path, reason := range t.unlisted {
		leaveOut(r.Info, path, fmt.Errorf("unreadable: the folder cannot be listed: %w", reason))
	}
	if shards := t.chooseByCard(ctx, r.Info); shards != nil {
		return withMissing(shards), nil
	}
	configs := map[string][]shard{}
	for _, path := range t.savedShards(ctx) {
		s, config := t.classify(path)
		configs[config] = append(configs[config], s)
	}
	names := slices.Sorted(maps.Keys(configs))
	isDefault := func(name string) bool { return name == "data" || slices.Contains(strings.Split(name, "/"), "default") }
	chosen := names[max(0, slices.IndexFunc(names, isDefault))]
	if len(names) > 1 {
		folders := make([]string, len(names))
		for i, name := range names {
			folders[i] = filepath.Join(".", name)
		}
		r.Info.Warnf("There are several data sets or configs here (%s), and %s is read. For another, give its folder.",
			format.Listed(folders), filepath.Join(".", chosen))
	}
	return withMissing(configs[chosen]), nil
}

// classify returns a shard with its split, and the folder of its config. Only the library's own layouts
// have configs: in any other, folders are parts of one data set.
func (t *tree) classify(path string) (s shard, config string) {
	folder, name := filepath.Split(strings.TrimPrefix(path, t.root))
	s = shard{path: path, split: splitOfFile(name, t.saved[folder])}
	parts := strings.Split(strings.TrimSuffix(folder, "/"), "/")
	last := len(parts) - 1
	if s.split == "" && folder != "" && t.saved[folder] && t.isSplitFolder(parts) {
		s.split = parts[last]
		return s, strings.Join(parts[:last], "/")
	}
	if at := slices.IndexFunc(parts, isSplitName); at >= 0 && (s.split == "" || !t.saved[folder]) {
		if s.split == "" {
			s.split = splitOfFolder(parts[at])
		}
		return s, strings.Join(parts[:at], "/")
	}
	if t.saved[folder] || s.split != "" && numbered.MatchString(name) && !strings.Contains(folder, "=") {
		config = strings.Join(parts, "/")
	}
	if s.split == "" {
		s.split = namedShard(path).split
	}
	return s, config
}

// isSplitFolder reports whether a folder is one of a saved DatasetDict.
func (t *tree) isSplitFolder(parts []string) bool {
	return t.dicts[store.AsFolder(strings.Join(parts[:len(parts)-1], "/"))]
}

// savedShards goes by state.json where there is one, since saving again leaves the old shards in the folder.
func (t *tree) savedShards(ctx context.Context) []string {
	shards := slices.Clone(t.shards)
	for _, folder := range slices.Sorted(maps.Keys(t.saved)) {
		var state struct {
			Files []struct {
				Name string `json:"filename"`
			} `json:"_data_files"`
		}
		if json.Unmarshal(t.read(ctx, folder+"state.json"), &state) != nil || len(state.Files) == 0 {
			continue
		}
		shards = slices.DeleteFunc(shards, func(path string) bool { return path == t.root+folder+filepath.Base(path) })
		for _, f := range state.Files {
			shards = append(shards, t.root+folder+filepath.Base(f.Name))
		}
	}
	return shards
}

// read returns a small file's start, or nothing if it cannot be read.
func (t *tree) read(ctx context.Context, relative string) (data []byte) {
	_ = store.Parse(ctx, t.store, t.root+relative, func(file *io.SectionReader) error {
		data = make([]byte, min(file.Size(), maxSideBytes))
		n, err := io.ReadFull(file, data)
		data = data[:n]
		return err
	})
	return data
}

// numbered matches the names that the datasets library gives to shards. Older versions add a hash.
var numbered = regexp.MustCompile(`^(.*)-(\d{5})-of-(\d{5})(-[0-9a-f]+)?(\.\w+)$`)

// withMissing adds a shard for the first gap in each numbered run, as an interrupted download leaves them.
func withMissing(shards []shard) []shard {
	type run struct{ stem, total, ending, split string }
	numbers := map[run]map[int]bool{}
	var runs []run
	for _, s := range shards {
		m := numbered.FindStringSubmatch(s.path)
		if m == nil {
			continue
		}
		key := run{m[1], m[3], m[5], s.split}
		if numbers[key] == nil {
			numbers[key] = map[int]bool{}
			runs = append(runs, key)
		}
		number, _ := strconv.Atoi(m[2])
		numbers[key][number] = true
	}
	for _, r := range runs {
		total, _ := strconv.Atoi(r.total)
		if len(numbers[r]) >= total {
			continue
		}
		gap := 0
		for numbers[r][gap] {
			gap++
		}
		shards = append(shards, shard{
			path:    fmt.Sprintf("%s-%05d-of-%s%s", r.stem, gap, r.total, r.ending),
			split:   r.split,
			missing: fmt.Errorf("missing: the folder has only %d of these %d shards; download the others", len(numbers[r]), total),
		})
	}
	return shards
}

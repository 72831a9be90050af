package huggingface

import (
	"cmp"
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/iobound/iobound/internal/codec"
	"github.com/iobound/iobound/loader/internal/listing"
	"github.com/iobound/iobound/loader/internal/store"
)

const (
	// maxDepth reaches from the top of the Hub's cache to a config's split.
	maxDepth = 5
	// manyImages are more than a card shows.
	manyImages = 32
	// Every folder of images is searched for shards, so the search gives up early.
	maxImageFolders = 6
	maxFolders      = 48
)

var (
	shardEndings = []string{".parquet", ".arrow", ".feather"}
	// sideEndings are those of the files that come with shards, and are no data.
	sideEndings = []string{".md", ".json", ".txt", ".py", ".lock", ".yaml", ".yml", ".crc", ""}
)

// isShard leaves out the results of Dataset.map, and the labels of an image folder.
func isShard(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	isResult := strings.HasPrefix(name, "cache-") && strings.HasSuffix(name, ".arrow")
	return slices.Contains(shardEndings, filepath.Ext(name)) && !isResult && name != "metadata.parquet"
}

// tree is what was found in a folder and below it.
type tree struct {
	store store.Store
	// root is empty or ends in a slash, as the keys of saved are.
	root string
	// shards have their whole path.
	shards []string
	// Of the folders below root, saved has those with a saved or cached Dataset, dicts those with a DatasetDict, and cards those with a README.md.
	saved, dicts, cards map[string]bool
	// unlisted has the folders that could not be listed.
	unlisted map[string]error

	folders, imageFolders, images, otherFiles int
}

func findShards(ctx context.Context, s store.Store, path string, top *listing.Folder) *tree {
	t := &tree{
		store:    s,
		root:     store.AsFolder(path),
		saved:    map[string]bool{},
		dicts:    map[string]bool{},
		cards:    map[string]bool{},
		unlisted: map[string]error{},
	}
	t.visit(ctx, "", top)
	return t
}

func (t *tree) hasOtherData() bool {
	return t.otherFiles > 0 || t.images > 0 && (len(t.cards) == 0 || t.imageFolders > 1 || t.images > manyImages)
}

func (t *tree) visit(ctx context.Context, relative string, f *listing.Folder) {
	t.folders++
	t.images += f.Images.Len()
	if f.Images.Len() > 0 {
		t.imageFolders++
	}
	isRepository := relative == "" && slices.Contains(f.Children, "data")
	if f.Images.Len() > manyImages && !isRepository {
		return
	}
	if f.Err != nil {
		t.unlisted[t.root+relative] = f.Err
	}
	for i := range f.Others.Len() {
		t.addFile(relative, f.Others.At(i))
	}
	if strings.Count(relative, "/") == maxDepth {
		return
	}
	subfolders := f.Subfolders()
	slices.SortStableFunc(subfolders, func(a, b string) int { return cmp.Compare(unlikeliness(a), unlikeliness(b)) })
	for _, name := range subfolders {
		if len(t.shards) == 0 && (t.imageFolders >= maxImageFolders || t.folders >= maxFolders) {
			return
		}
		// The cache keeps the sources of its data sets in downloads.
		isSource := name == "downloads" || name == "blobs" || strings.HasSuffix(name, ".incomplete")
		if below := relative + name + "/"; !isSource {
			t.visit(ctx, below, t.list(ctx, below))
		}
	}
}

func unlikeliness(folder string) int {
	if folder == "data" || folder == "snapshots" {
		return 0
	}
	return 1
}

func (t *tree) addFile(folder, name string) {
	switch {
	case isShard(name):
		t.shards = append(t.shards, t.root+folder+name)
	case name == "dataset_info.json" || name == "state.json":
		t.saved[folder] = true
	case name == "dataset_dict.json":
		t.dicts[folder] = true
	case name == "README.md":
		t.cards[folder] = true
	case !slices.Contains(sideEndings, filepath.Ext(name)) && filepath.Ext(name) != ".arrow":
		t.otherFiles++
	}
}

// list is listing.Read, but stops once the folder proves to be one of images.
func (t *tree) list(ctx context.Context, relative string) *listing.Folder {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	return listing.Read(ctx, imageCounter{t.store, stop}, t.root+relative)
}

// imageCounter is a store that calls stop once a listing has many images.
type imageCounter struct {
	store.Store
	stop func()
}

func (c imageCounter) List(ctx context.Context, folder string, visit func(string, fs.FileMode)) error {
	images := 0
	return c.Store.List(ctx, folder, func(name string, mode fs.FileMode) {
		visit(name, mode)
		if codec.HasEnding(name) && !codec.IsClutter(name) {
			images++
		}
		if images > manyImages {
			c.stop()
		}
	})
}

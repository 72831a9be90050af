package foreign_test

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/foreign"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

const mnistLabels = "\x00\x00\x08\x01\x00\x00\x00\x02\x05\x00"

var cifarTar = testkit.Tar(testkit.Member{Name: "cifar-10-batches-py/data_batch_4", Data: []byte("x")})

// known has a file of each kind, and words of its name.
var known = []struct{ path, data, want string }{
	{"x.npy", "\x93NUMPY\x01\x00v\x00{'descr': '|u1'", "NumPy"},
	{"x.npz", "PK\x03\x04" + strings.Repeat("\x00", 22) + "\x05\x00\x00\x00x.npy", "NumPy"},
	{"x.pt", "PK\x03\x04" + strings.Repeat("\x00", 22) + "\x0a\x00\x00\x00x/data.pkl", "PyTorch"},
	{"shard.00000.mds", "\x02\x00\x00\x00", "MDS"},
	{"shard.00000.mds.zstd", "\x28\xb5\x2f\xfd", "MDS"},
	{"index.json", `{"shards": [{"column_encodings": ["jpeg", "int"], "format": "mds"}], "version": 2}`, "MDS"},
	{"index.json", `{"chunks": [{"chunk_bytes": 3, "filename": "chunk-0-0.bin"}]}`, "LitData"},
	{"chunk-0-1.zstd.bin", "\x28\xb5\x2f\xfd", "LitData"},
	{"train.beton", "\x02\x00\x02\x00", "FFCV"},
	{"t.lance/data/0a.lance", "\xff\xd8\xff\xe0", "Lance"},
	{"data_batch_1", "\x80\x02}q\x01(U\x0bbatch_label", "CIFAR"},
	{"train", "\x80\x02}q\x01(U\tfilenamesq\x02]q\x03(U\x17bos_taurus_s_000507.png", "CIFAR"},
	{"data_batch_1.bin", strings.Repeat("a", 3073), "CIFAR"},
	{"cifar-10-python.tar.gz", string(testkit.Compress(cifarTar, "gzip")), "CIFAR"},
	{"t10k-labels-idx1-ubyte", mnistLabels, "MNIST"},
	{"t10k-labels-idx1-ubyte.gz", string(testkit.Compress([]byte(mnistLabels), "gzip")), "MNIST"},
	{"labels.pkl", "\x80\x04\x95\x02\x00\x00\x00\x00\x00\x00\x00}.", "Python pickle"},
}

func TestEachIsRefusedByNameAsAFileAndAsAFolder(t *testing.T) {
	for _, k := range known {
		folder := testkit.Files(t, map[string][]byte{"data/" + k.path: []byte(k.data), "data/README.md": []byte("Some words.")})
		for _, path := range []string{folder + "/data/" + k.path, folder + "/data", folder} {
			err := loadertest.OpenError(t, loader.Options{}, path)
			testkit.WantError(t, err, k.want, "does not read", "iobound run -- python train.py")
		}
	}
}

func TestAPictureBesideTheDataIsNotTheDataSet(t *testing.T) {
	folder := testkit.Files(t, map[string][]byte{"card.jpg": loadertest.TinyJPEG, "train/shard.00000.mds": make([]byte, 2<<20)})
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, folder), "MDS")
}

func TestImagesAreReadWhateverLiesBesideThem(t *testing.T) {
	files := testkit.Levels(6)
	for _, k := range known {
		if k.path != "index.json" && !strings.Contains(k.path, "/") {
			files[k.path] = []byte(k.data)
		}
	}
	if d := loadertest.Open(t, loader.Options{}, testkit.Files(t, files)); d.Info().Images != 6 {
		t.Errorf("%+v", d.Info())
	}
}

func TestAFolderSuggestsOnlyWhatOpens(t *testing.T) {
	files := map[string][]byte{"a/notes.txt": []byte("hello"), "a/model.bin": {0, 1, 2, 0xff}, "a/labels.json": []byte(`{"a": 1}`)}
	err := loadertest.OpenError(t, loader.Options{}, testkit.Files(t, files))
	testkit.WantError(t, err, "no images here", "iobound run --")
	for name := range maps.Keys(files) {
		if strings.Contains(err.Error(), name) {
			t.Errorf("%v", err)
		}
	}
	files["b/c/train.rec"], _ = testkit.RecordIO(testkit.ImageRecord(loadertest.TinyJPEG, 1))
	folder := testkit.Files(t, files)
	testkit.WantError(t, loadertest.OpenError(t, loader.Options{}, folder), "(recordio), give "+filepath.Join(folder, "b/c"))
}

func TestNoMessageShowsRawBytes(t *testing.T) {
	for _, data := range []string{"\x00\x01\x02\xfe", "\x80\x02]K\x01a.", "\x89HDF\r\n\x1a\n\x00", "Some words."} {
		err := loadertest.OpenError(t, loader.Options{}, loadertest.File(t, "x.bin", []byte(data)))
		testkit.WantError(t, err, "iobound run --")
		for _, unwanted := range []string{`\x`, "roidb", "MATLAB", "imdb"} {
			if strings.Contains(err.Error(), unwanted) {
				t.Errorf("%v", err)
			}
		}
	}
}

func FuzzName(f *testing.F) {
	for _, k := range known {
		f.Add(k.path, []byte(k.data))
	}
	f.Fuzz(func(t *testing.T, path string, head []byte) {
		name := foreign.Name(foreign.File{Path: path, Head: head, Size: int64(len(head))})
		if name != "" && path == "a.jpg" && strings.HasPrefix(string(head), "\xff\xd8\xff") {
			t.Errorf("an image is taken for %s", name)
		}
	})
}

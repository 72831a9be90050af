package dataset

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

const tables = "../loader/internal/huggingface/testdata/tables/"

func filesIn(t *testing.T, folder string) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	testkit.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = testkit.Read(t, filepath.Join(folder, name))
		}
		return err
	}))
	return files
}

func membersOf(t *testing.T, shard string) map[string][]byte {
	t.Helper()
	members := map[string][]byte{}
	for archive := tar.NewReader(bytes.NewReader(testkit.Read(t, shard))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		testkit.Check(t, err)
		members[header.Name], err = io.ReadAll(archive)
		testkit.Check(t, err)
	}
}

// packTo returns the files of a folder, or the members of one shard, and the warnings.
func packTo(t *testing.T, source string, options PackOptions) (map[string][]byte, string) {
	t.Helper()
	options.Order = "sequential"
	summary, err := Pack(t.Context(), open(t, source), filepath.Join(t.TempDir(), "out"), options)
	testkit.Check(t, err)
	if options.To == "tar" {
		return membersOf(t, summary.Paths[0]), strings.Join(summary.Warnings, " ")
	}
	return filesIn(t, summary.Paths[0]), strings.Join(summary.Warnings, " ")
}

func namesOf(files map[string][]byte) string {
	return strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(files)), " "), "00000000", "#")
}

func TestAFolderHasTheSourcesClasses(t *testing.T) {
	a, b := testkit.JPEG(8, 8, 1), testkit.JPEG(8, 8, 200)
	files := map[string][]byte{
		"img/a.jpg": a, "img/b.jpg": b, "cat/a.jpg": a, "dog/a.jpg": b,
		"gap.tar":   shardWith("0", "2"),
		"plain.tar": testkit.Tar(testkit.Member{Name: "cat/a.jpg", Data: a}, testkit.Member{Name: "dog/a.jpg", Data: b}),
	}
	for name, text := range map[string]string{
		"names.csv":   "path,label\nimg/a.jpg,great dane\nimg/b.jpg,cat\n",
		"odd.csv":     "path,label\nimg/a.jpg,../up\nimg/b.jpg,_._up\n",
		"agrees.txt":  "cat/a.jpg 0\ndog/a.jpg 1\n",
		"swapped.txt": "cat/a.jpg 1\ndog/a.jpg 0\n",
		"renamed.csv": "path,label\ncat/a.jpg,feline\ndog/a.jpg,hound\n",
		"bare.txt":    "img/a.jpg\nimg/b.jpg\n",
	} {
		files[name] = []byte(text)
	}
	t.Chdir(testkit.Files(t, files))
	for _, c := range []struct{ source, names, warning string }{
		{"names.csv", "cat/#1.jpeg great dane/#0.jpeg", ""},
		{"odd.csv", "_._up/#0.jpeg _._up_1/#1.jpeg", `"../up" is in "_._up"`},
		{"agrees.txt", "cat/a.jpg dog/a.jpg", ""},
		{"swapped.txt", "#/#1.jpeg 00000001/#0.jpeg", ""},
		{"renamed.csv", "feline/#0.jpeg hound/#1.jpeg", ""},
		{"bare.txt", "img/a.jpg img/b.jpg", ""},
		{"cat;dog", "cat/#0.jpeg dog/#1.jpeg", ""},
		{"dog;cat", "cat/#1.jpeg classes.txt dog/#0.jpeg", `will give "cat" the label 0, not 1`},
		{"gap.tar", "#/#0.jpeg 00000002/#1.jpeg", `will give "00000002" the label 1, not 2`},
		{"plain.tar", "cat/#0.jpeg dog/#1.jpeg", "no labels"},
	} {
		files, warnings := packTo(t, c.source, PackOptions{To: "folder"})
		if namesOf(files) != c.names || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%s: %s, with warnings %q", c.source, namesOf(files), warnings)
		}
		if list := files["classes.txt"]; list != nil && string(list) != "dog\ncat\n" {
			t.Errorf("%s lists %q", c.source, list)
		}
	}
	if files, _ := packTo(t, "names.csv", PackOptions{To: "folder", KeepPaths: true}); namesOf(files) != "img/a.jpg img/b.jpg" {
		t.Errorf("with its own paths: %s", namesOf(files))
	}
}

func TestTablesKeepTheirClassNamesLabelsAndBytes(t *testing.T) {
	for _, source := range []string{tables + "hub", tables + "saved"} {
		folder, _ := packTo(t, source, PackOptions{To: "folder"})
		shard, _ := packTo(t, source, PackOptions{To: "tar"})
		rows := samples(t, source)
		for i, row := range rows {
			key, label := fmt.Sprintf("%09d.", i), int(row.Label[0])
			inFolder := folder[[]string{"cat", "dog", "eel"}[label]+"/"+key+ending(row.Data)]
			if !bytes.Equal(inFolder, row.Data) || !bytes.Equal(shard[key+tarEnding(row.Data)], row.Data) || string(shard[key+"cls"]) != fmt.Sprint(label) {
				t.Errorf("%s: row %d differs", source, i)
			}
		}
		if len(rows) == 0 || len(folder) != len(rows) || len(shard) != 2*len(rows) {
			t.Errorf("%s: %d rows, %d files, %d members", source, len(rows), len(folder), len(shard))
		}
	}
}

func TestShardsKeepToTheirLimitAndLoseNothing(t *testing.T) {
	source := many(t)
	describe := func(path string) (lines []string) {
		for _, s := range samples(t, path) {
			lines = append(lines, fmt.Sprintf("%v %x", s.Label, s.Data))
		}
		return slices.Sorted(slices.Values(lines))
	}
	want := describe(source)
	for _, c := range []struct {
		name        string
		options     PackOptions
		first, last string
	}{
		{"a.tar", PackOptions{}, "a.tar", "a.tar"},
		{"a.tar", PackOptions{ShardSamples: 64}, "a-000000.tar", "a-000003.tar"},
		{"a-%03d-b.tar", PackOptions{ShardBytes: 200_000}, "a-000-b.tar", "a-002-b.tar"},
		{"a%d.tar", PackOptions{}, "a0.tar", "a0.tar"},
		{"new", PackOptions{To: "tar", ShardSamples: 100}, "new/shard-000000.tar", "new/shard-000001.tar"},
	} {
		folder := t.TempDir()
		s, err := Pack(t.Context(), open(t, source), filepath.Join(folder, c.name), c.options)
		testkit.Check(t, err)
		var total int64
		for name, shard := range filesIn(t, folder) {
			total += int64(len(shard))
			if c.options.ShardBytes > 0 && int64(len(shard)) > c.options.ShardBytes {
				t.Errorf("%s has %d bytes", name, len(shard))
			}
		}
		if s.Paths[0] != filepath.Join(folder, c.first) || s.Paths[len(s.Paths)-1] != filepath.Join(folder, c.last) || s.Bytes != total || s.Images != len(want) {
			t.Errorf("%s: %+v, of %d bytes", c.name, s, total)
		}
		if !slices.Equal(describe(strings.Join(s.Paths, ";")), want) {
			t.Errorf("%s does not hold the source's samples", c.name)
		}
	}
}

func TestShardsReplaceAnEarlierSetWholeAndNeverAnInput(t *testing.T) {
	t.Chdir(testkit.Files(t, map[string][]byte{
		"in-05.tar": shardWith("0", "1"), "out-03.tar": []byte("stale"), "out-3.tar": []byte("mine"), "dir-00.tar/a": []byte("mine"),
	}))
	testkit.Check(t, os.Link("in-05.tar", "link-09.tar"))
	data := open(t, "in-05.tar")
	for name, want := range map[string]string{
		"in-%02d.tar": "being packed (in-05.tar)", "link-%02d.tar": "being packed", "in-05.tar": "being packed", "dir-%02d.tar": "does not replace a folder",
		"a-%s.tar": "no pattern", "a-%d-%d.tar": "no pattern", "%d/a.tar": "no pattern", "a-{0..9}.tar": "has a range", "a.tar.gz": "ends in .tar",
	} {
		_, err := Pack(t.Context(), data, name, PackOptions{To: "tar", Replace: true})
		testkit.WantError(t, err, want)
	}
	_, err := Pack(t.Context(), data, "out-%02d.tar", PackOptions{})
	testkit.WantError(t, err, "out-03.tar exists")
	_, err = Pack(t.Context(), data, "out-%02d.tar", PackOptions{Replace: true})
	testkit.Check(t, err)
	if got := namesOf(filesIn(t, ".")); got != "dir-00.tar/a in-05.tar link-09.tar out-00.tar out-3.tar" {
		t.Errorf("the files are %s", got)
	}
}

func TestBoxesAreNeverLeftOutUnasked(t *testing.T) {
	inLabelledSets(t)
	testkit.Check(t, os.WriteFile("data.yaml", []byte("train: img\nval: img\nnames: [cat]\n"), 0o644))
	_, err := Pack(t.Context(), open(t, "data.yaml"), "out.rec", PackOptions{})
	testkit.WantError(t, err, "data.yaml has boxes")
	for _, to := range []string{"folder", "tar"} {
		_, err := Pack(t.Context(), open(t, "coco.json"), "out", PackOptions{To: to, Resize: 4})
		testkit.WantError(t, err, "coco.json has boxes", "--drop-boxes")
		files, warnings := packTo(t, "coco.json", PackOptions{To: to, Resize: 4, DropBoxes: true})
		if testkit.WantText(t, warnings, "do not fit the resized images"); len(files) != 1 {
			t.Errorf("%s: %s", to, namesOf(files))
		}
	}
}

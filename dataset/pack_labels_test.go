package dataset

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

// shardWith has an image for each label. "absent" gives it no .cls member.
func shardWith(labels ...string) []byte {
	var members []testkit.Member
	for i, label := range labels {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".input.jpg"), Data: testkit.JPEG(8, 8, 1)})
		if label != "absent" {
			members = append(members, testkit.Member{Name: fmt.Sprint(i, ".cls"), Data: []byte(label)})
		}
	}
	return testkit.Tar(members...)
}

func imdbWith(label any) []byte {
	return testkit.MAT(map[string]any{"images": map[string]any{"name": []any{"img/a.jpg", "img/b.jpg"}, "label": label}}, false)
}

// inLabelledSets changes to a folder with data sets of every kind that has labels.
func inLabelledSets(t *testing.T) {
	t.Helper()
	photo := testkit.JPEG(8, 8, 1)
	files := map[string][]byte{
		"img/a.jpg": photo, "img/b.jpg": photo, "other/c.jpg": photo,
		"mixed.tar": shardWith("1", "absent"), "mixed.tgz": testkit.Compress(shardWith("", "1"), "gzip"), "words.tar": shardWith("cat", "dog"),
		"large.tar": shardWith("1", "16777217"), "none.tar": shardWith("absent", "absent"), "vectors.tar": shardWith("1 2\n", "3"),
		"large.mat": imdbWith(testkit.Row(1, 16777217)), "unfit.mat": imdbWith(testkit.Row(1, 2, 3)), "words.mat": imdbWith([]any{"cat", "dog"}),
	}
	for name, text := range map[string]string{
		"na.csv":     "path,label\nimg/a.jpg,1\n\nimg/b.jpg,NA\n",
		"late.txt":   "img/a.jpg\nimg/b.jpg 1\n",
		"large.lst":  "0\t1\t2\timg/a.jpg\n1\t1\t123456790\timg/b.jpg\n",
		"huge.txt":   "img/a.jpg 9007199254740993\n",
		"fine.txt":   "img/a.jpg 0.1 16777216\nimg/b.jpg -0.05 0.100000001\n",
		"digits.txt": "img/a.jpg 0.123456789\n",
		"sizes.csv":  "path,width,height\nimg/a.jpg,8,8\nimg/b.jpg,8,8\n",
		"splits.csv": "path,label,split\nimg/a.jpg,4,train\nimg/b.jpg,,test\n",
		"both.csv":   "path,label\nimg/a.jpg,dog\nimg/b.jpg,cat\n",
		"dogs.csv":   "path,label\nimg/a.jpg,dog\n",
		"coco.json":  `{"images": [{"file_name": "img/a.jpg"}]}`,
		"mixed.pkl":  "(l(dS'image'\nS'img/a.jpg'\nsS'label'\nI1\nsa(dS'image'\nS'img/b.jpg'\nsa.",
		"words.pkl":  "(l(dS'image'\nS'img/a.jpg'\nsS'label'\nS'cat'\nsa.",
	} {
		files[name] = []byte(text)
	}
	t.Chdir(testkit.Files(t, files))
}

func TestPackRefusesALabelThatItWouldMakeUpOrChange(t *testing.T) {
	inLabelledSets(t)
	for _, c := range []struct{ source, to, want string }{
		{"na.csv", "", `img/b.jpg (na.csv, line 4, with "NA" for a label) has no label, though img/a.jpg (na.csv, line 2) has one`},
		{"late.txt", "", "img/a.jpg (late.txt, line 1) has no label"},
		{"both.csv;sizes.csv", "", "(sizes.csv, line 2) has no label"},
		{"both.csv;fine.txt", "", "write them alike"},
		{"large.lst", "", "line 2): RecordIO stores labels as float32, which turns 123456790 into 123456792"},
		{"digits.txt", "", "turns 0.123456789 into 0.123456791"},
		{"huge.txt", "", "too large"},
		{"mixed.tar", "", "1.input.jpg in mixed.tar at byte 5120 has no label"},
		{"mixed.tar", "folder", "has no label"},
		{"mixed.tgz", "", "0.input.jpg in mixed.tgz at byte 1024 has no label"},
		{"words.tar", "", `0.cls holds "cat"`},
		{"words.tar", "folder", `0.cls holds "cat"`},
		{"large.tar", "", "turns 16777217 into 16777216"},
		{"vectors.tar", "folder", "has the label [1 2]"},
		{"vectors.tar", "tar", "a .cls member holds one whole number"},
		{"mixed.tar", "tar", "has no label"},
		{"words.tar", "tar", `0.cls holds "cat"`},
		{"na.csv", "tar", "has no label"},
		{"na.csv", "folder", "add --keep-paths"},
		{"large.mat", "", "img/b.jpg (large.mat, image 2): RecordIO stores"},
		{"unfit.mat", "", "do not fit 2 images"},
		{"words.mat", "", "not an array of numbers"},
		{"mixed.pkl", "", "img/b.jpg (mixed.pkl, image 2) has no label"},
		{"words.pkl", "", "no plain int"},
	} {
		out := t.TempDir()
		_, err := Pack(t.Context(), open(t, c.source), filepath.Join(out, map[string]string{"": "out.rec", "folder": "out", "tar": "out.tar"}[c.to]), PackOptions{To: c.to})
		testkit.WantError(t, err, c.want)
		if left, _ := os.ReadDir(out); len(left) > 0 {
			t.Errorf("%s left %v", c.source, left)
		}
	}
}

func TestPackKeepsLabelsOrSaysThatThereAreNone(t *testing.T) {
	inLabelledSets(t)
	const none = "no labels"
	for source, want := range map[string]string{
		"fine.txt": "[0.1 1.6777216e+07][-0.05 0.1]", "splits.csv": "[4]", "both.csv;dogs.csv": "[1][0][1]", "vectors.tar": "[1 2][3]", "*/?.jpg": "[0][0][1]",
		"sizes.csv": none, "none.tar": none, "coco.json": none, "img": none, "img/*.jpg": none,
	} {
		summary := packed(t, source, PackOptions{Order: "sequential"})
		var got string
		for _, s := range samples(t, summary.Paths[0]) {
			var label []float32
			for _, value := range s.Label {
				label = append(label, float32(value))
			}
			got += fmt.Sprint(label)
		}
		if strings.Contains(strings.Join(summary.Warnings, ""), none) && strings.Trim(got, "[0]") == "" {
			got = none
		}
		if got != want {
			t.Errorf("%s: %s, warnings %q; want %s", source, got, summary.Warnings, want)
		}
	}
}

func TestAFolderHoldsWhatFloat32Cannot(t *testing.T) {
	inLabelledSets(t)
	for source, want := range map[string]string{"large.tar": "16777217/000000001.jpeg", "na.csv": "img/b.jpg"} {
		out := filepath.Join(t.TempDir(), "copy")
		_, err := Pack(t.Context(), open(t, source), out, PackOptions{To: "folder", KeepPaths: source == "na.csv"})
		testkit.Check(t, err)
		testkit.Read(t, filepath.Join(out, want))
	}
}

func TestPackRefusesClassesAfterAFolderThatCannotBeListed(t *testing.T) {
	source := testkit.Files(t, map[string][]byte{"cat/a.jpg": testkit.JPEG(8, 8, 1), "pig/a.jpg": testkit.JPEG(8, 8, 1)})
	// Permissions do not stop root, but a path that is too long does.
	root, err := os.OpenRoot(source)
	testkit.Check(t, err)
	defer root.Close()
	testkit.Check(t, root.MkdirAll("dog"+strings.Repeat("/"+strings.Repeat("d", 250), 17), 0o755))
	_, err = Pack(t.Context(), open(t, source), filepath.Join(t.TempDir(), "out.rec"), PackOptions{})
	testkit.WantError(t, err, "pig/a.jpg: the number of its class is not known")
}

func TestWhatSurvivesFloat32(t *testing.T) {
	for value, want := range map[float64]bool{
		0: true, -1: true, 0.1: true, 1e-8: true, 0.123456: true, 1 << 24: true, 1e10: true, float64(float32(0.1)): true, math.Inf(1): true,
		1<<24 + 1: false, 123456790: false, 1e39: false, 1e-50: false, 1.0 / 3: false, 1234.56789: false,
	} {
		if survivesFloat32(value) != want {
			t.Errorf("%v: want %v", value, want)
		}
	}
}

package overwrite

import (
	"iter"
	"os"
	"path/filepath"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func inFolderWithLinks(t *testing.T) {
	t.Helper()
	t.Chdir(testkit.Files(t, map[string][]byte{"d/in.txt": {1}, "d/sub/a.jpg": testkit.JPEG(8, 8, 1), "d/report.png": {2}, "other.txt": {1}}))
	for link, to := range map[string]string{"soft": "d/in.txt", "deep": "d/sub", "dangling": "new/x", "cycle": "cycle", "linked.jpg": "d/report.png"} {
		testkit.Check(t, os.Symlink(to, link))
	}
	testkit.Check(t, os.Link("d/in.txt", "hard"))
	testkit.Check(t, os.Link("d/sub/a.jpg", "photo.md"))
}

func plan(t *testing.T, outputs ...Output) Outputs {
	t.Helper()
	planned, err := Plan(outputs...)
	testkit.Check(t, err)
	return planned
}

func TestAnInputIsKnownUnderEveryName(t *testing.T) {
	inFolderWithLinks(t)
	absolute, err := filepath.Abs("d/in.txt")
	testkit.Check(t, err)
	for path, same := range map[string]bool{
		"d/in.txt": true, "./d//in.txt": true, absolute: true, "soft": true, "hard": true, "deep/../in.txt": true, "new/../d/in.txt": true,
		"other.txt": false, "in.txt": false, "dangling": false, "cycle": false, "cycle/x": false,
	} {
		if err := plan(t, Output{Path: path}).Keep("it", "absent", "", "d/in.txt"); (err != nil) != same {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTwoOutputsAreNeverOneFile(t *testing.T) {
	inFolderWithLinks(t)
	for pair, same := range map[[2]string]bool{
		{"x", "./x"}: true, {"soft", "hard"}: true, {"dangling", "new/x"}: true, {"deep/new/x", "d/sub/new/x"}: true,
		{"new", "new/x"}: true, {"new/x", "new"}: true, {"new", "newer"}: false, {"d/in.txt", "other.txt"}: false,
	} {
		if _, err := Plan(Output{Path: pair[0]}, Output{Path: pair[1]}); (err != nil) != same {
			t.Errorf("%s: %v", pair, err)
		}
	}
	plan(t, Output{Path: "/dev/null", Appends: true}, Output{Path: "/dev/null", Appends: true})
}

// manyImages claims too many to look up.
type manyImages []string

func (manyImages) Units() int { return fewImages + 1 }

func (m manyImages) Files() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, path := range m {
			if !yield(path, true) {
				return
			}
		}
	}
}

func TestImagesOfALargeDataSetAreKept(t *testing.T) {
	inFolderWithLinks(t)
	data := manyImages{"d/sub/a.jpg", "d/report.png"}
	for output, refused := range map[Output]bool{
		{Path: "deep/a.jpg"}: true, {Path: "photo.md"}: true, {Path: "photo.md", Routine: true}: true,
		{Path: "d/report.png", Routine: true}: true, {Path: "other.txt"}: false,
	} {
		if err := plan(t, output).KeepData(t.Context(), "it", data); (err != nil) != refused {
			t.Errorf("%+v: %v", output, err)
		}
	}
	testkit.WantError(t, plan(t, Output{Path: "d/report.png"}).KeepData(t.Context(), "it", manyImages{"linked.jpg"}), "linked.jpg")
}

func TestADataFolderIsKeptUnlessTheUserWorksInIt(t *testing.T) {
	inFolderWithLinks(t)
	testkit.WantError(t, plan(t, Output{Path: "soft"}).KeepFolder("it", "d"), "d/in.txt")
	testkit.Check(t, plan(t, Output{Path: "d/new.md"}, Output{Path: "d/in.txt", Routine: true}).KeepFolder("it", "d"))
	testkit.Check(t, plan(t, Output{Path: "d/in.txt"}).KeepFolder("it", "."))
}

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/libjpeg"
	"github.com/iobound/iobound/internal/testkit"
)

func verify(t *testing.T, line string, status int) (found inspection) {
	t.Helper()
	o := iobound(t, "inspect --verify --json "+line)
	if err := json.Unmarshal([]byte(o.stdout), &found); err != nil || o.status != status || o.stderr != "" {
		t.Fatalf("%s: status %d, %v: %s", line, o.status, err, o.stderr)
	}
	return found
}

func causes(found inspection) (all []string) {
	for _, one := range slices.Concat(found.Bad, found.Oddities) {
		all = append(all, filepath.Base(one.Name)+" "+strings.Trim(strings.Fields(one.Reason)[0], ":"))
	}
	return all
}

func TestVerifyNamesEachBadImageAndEachOddOne(t *testing.T) {
	format := func(name string) []byte { return testkit.Read(t, "../../decode/testdata/formats/"+name) }
	photo, png, restarts := testkit.Read(t, "../../decode/testdata/waves.jpg"), format("grey.png"), format("restarts.jpg")
	flipped := slices.Clone(png)
	flipped[len(png)-20]++
	folder := testkit.Files(t, map[string][]byte{
		"a/cmyk.jpg": format("cmyk.jpg"), "a/cut.jpg": photo[:len(photo)-40], "a/cut.png": png[:len(png)-20], "a/empty.jpg": nil, "a/flipped.png": flipped,
		"a/good.jpg": photo, "a/huge.jpg": testkit.JPEG(5008, 5000, 9), "a/lfs.jpg": []byte("version https://git-lfs.github.com/spec/v1"),
		"a/page.jpg": []byte("<html>"), "a/png.JPEG": png, "a/progressive.jpg": format("progressive.jpg"), "a/.DS_Store": nil,
		// Engine turbo paints over this, and so does Pillow.
		"a/restart.jpg": bytes.Replace(restarts, []byte{0xff, 0xd1}, []byte{0xff, 0xd5}, 1),
	})
	testkit.Check(t, os.Symlink("absent", folder+"/a/gone.jpg"))
	found := verify(t, folder, exitFailed)
	want := []string{
		"cut.jpg truncated", "cut.png truncated", "empty.jpg empty", "flipped.png corrupt", "gone.jpg missing", "lfs.jpg missing", "page.jpg corrupt",
		"restart.jpg corrupt", "cmyk.jpg CMYK", "huge.jpg huge", "png.JPEG wrong",
	}
	if p := found.Profile; !slices.Equal(causes(found), want) || found.Decoded != 5 || found.Images != 13 || found.Skipped != 1 ||
		fmt.Sprint(p.Codecs, p.Width) != "map[JPEG:4 PNG:1] [56 56 5008]" {
		t.Errorf("%q, want %q; %+v, %+v", causes(found), want, found.Contents, p)
	}
	testkit.WantText(t, iobound(t, "inspect --verify "+folder).stdout, "decoded  5, and 8 bad", "bad      "+folder+"/a/cut.jpg: truncated", "odd      "+folder+"/a/cmyk.jpg: CMYK")
	testkit.WantText(t, verify(t, "--max-pixels 25M "+folder+"/a/huge.jpg", exitFailed).Bad[0].Reason, "5008x5000", "--max-pixels")
	testkit.WantText(t, verify(t, "--max-record-size 1KiB "+folder+"/a/good.jpg", exitFailed).Bad[0].Reason, "1.02 kB", "--max-record-size")
	wantKeys(t, succeed(t, "inspect --verify --json "+folder+"/a/good.jpg").stdout, map[string]string{"decoded": "1", "bad": "[]", "oddities": "[]"})
	wantKeys(t, succeed(t, "inspect --json "+folder).stdout, map[string]string{"decoded": "absent", "bad": "absent", "profile.codecs.PNG": "3"})

	if stray := slices.Concat(photo[:len(photo)-2], make([]byte, 30), photo[len(photo)-2:]); libjpeg.Version() != "" {
		testkit.WantText(t, verify(t, testkit.Files(t, map[string][]byte{"a.jpg": stray}), exitDone).Oddities[0].Reason, "extraneous bytes")
	}
}

func TestACutImageOfAnyFormatIsCalledTruncated(t *testing.T) {
	paths, _ := filepath.Glob("../../decode/testdata/formats/*")
	files := map[string][]byte{}
	for _, path := range paths {
		data := testkit.Read(t, path)
		for _, tenths := range []int{3, 6, 9} {
			files[fmt.Sprint(tenths, filepath.Base(path))] = data[:len(data)*tenths/10]
		}
	}
	found := verify(t, testkit.Files(t, files), exitFailed)
	if wrong := slices.DeleteFunc(causes(found), func(cause string) bool { return strings.HasSuffix(cause, " truncated") }); len(wrong) > 0 || found.Decoded > 0 {
		t.Errorf("%q, and %d decoded", wrong, found.Decoded)
	}
}

func TestVerifyReadsAllOfPackedDataWhateverItsIndexSays(t *testing.T) {
	photo := testkit.JPEG(16, 16, 1)
	good := testkit.ImageRecord(photo, 1)
	rec, idx := testkit.RecordIO(good, good, good, testkit.ImageRecord(photo[:200], 1), good)
	size := len(good) + 8 + -len(good)&3
	rec[size]++
	shard := testkit.Tar(testkit.Member{Name: "0.jpg", Data: photo}, testkit.Member{Name: "1.jpg"}, testkit.Member{Name: "2.png", Data: photo})
	t.Chdir(testkit.Files(t, map[string][]byte{"a.rec": rec[:len(rec)-9], "a.idx": idx[:4], "a.tar": shard, "a.tar.zst": testkit.Compress(shard, "zstd"), "a.txt": []byte("a.jpg 1")}))
	want := fmt.Sprintf("[a.rec at byte %d corrupt a.rec at byte %d truncated a.rec at byte %d truncated]", size, 3*size, 3*size+232)
	if found := verify(t, "a.rec", exitFailed); fmt.Sprint(causes(found)) != want || found.Decoded != 2 {
		t.Errorf("%q and %d decoded, want %s", causes(found), found.Decoded, want)
	}
	for _, name := range []string{"a.tar", "a.tar.zst"} {
		if found := verify(t, name, exitFailed); found.Decoded != 2 || !strings.HasPrefix(found.Bad[0].Name, "1.jpg in "+name) || len(found.Oddities) != 1 {
			t.Errorf("%s: %+v", name, found.Verification)
		}
	}
	if o := iobound(t, "inspect --verify a.txt"); o.status != exitUnusable || !strings.Contains(o.stderr, "--root") {
		t.Errorf("%+v", o)
	}
}

func TestEveryPublicImageDecodesAndHasItsSize(t *testing.T) {
	type answer struct {
		Format, Mode  string
		Width, Height int
	}
	for name, want := range testkit.Expected[answer](t, "imdb") {
		if want.Format == "" {
			continue
		}
		o := succeed(t, "inspect --verify --json", testkit.Shared(t, "imdb/"+name))
		wantKeys(t, o.stdout, map[string]string{
			"profile.codecs." + want.Format: "1", "profile.width": fmt.Sprint(slices.Repeat([]int{want.Width}, 3)), "profile.height": fmt.Sprint(slices.Repeat([]int{want.Height}, 3)),
		})
		if strings.Contains(key(t, o.stdout, "oddities"), "CMYK") != (want.Mode == "CMYK") {
			t.Errorf("%s: %s", name, o.stdout)
		}
	}
}

func TestVerifyCountsAShardThatWouldBeLeftOutAsBad(t *testing.T) {
	photo := testkit.Read(t, "../../decode/testdata/waves.jpg")
	rec, _ := testkit.RecordIO(testkit.ImageRecord(photo, 3))
	for ending, good := range map[string][]byte{".rec": rec, ".tar": testkit.Tar(testkit.Member{Name: "a.jpg", Data: photo})} {
		found := verify(t, testkit.Files(t, map[string][]byte{"0" + ending: good, "1" + ending: nil, "2" + ending: []byte("<html>")}), exitFailed)
		if want := []string{"1" + ending + " empty", "2" + ending + " corrupt"}; !slices.Equal(causes(found), want) || found.Decoded != 1 {
			t.Errorf("%q, want %q", causes(found), want)
		}
	}
}

func TestEveryVerbNamesACodecThatIsLacking(t *testing.T) {
	avif := []byte("\x00\x00\x00\x14ftypavif\x00\x00\x00\x00mif1")
	rec, _ := testkit.RecordIO(testkit.ImageRecord(avif, 0))
	t.Chdir(testkit.Files(t, map[string][]byte{"own/a.avif": avif, "named/a.jpg": avif, "a.rec": rec, "a.tar": testkit.Tar(testkit.Member{Name: "a.avif", Data: avif})}))
	for _, data := range []string{"own", "named", "a.rec", "a.tar"} {
		const want = ": unsupported codec: AVIF;"
		o := iobound(t, "inspect --verify "+data)
		if wantStatus(t, o, exitFailed, want); strings.Contains(o.stdout, "corrupt") {
			t.Error(o.stdout)
		}
		wantStatus(t, iobound(t, "run --test-io "+tiny+data), exitUnusable, want)
		wantStatus(t, iobound(t, "pack "+data+" out.rec"), exitUnusable, want)
	}
}

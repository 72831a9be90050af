package dataloader

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
)

// oneLap offers a data set once, in spans of a length.
func oneLap(t *testing.T, r *result.Result, data *loader.Dataset, length int) *source {
	t.Helper()
	s, err := openSource(t.Context(), r, data, inOrder(data, length), data.Units())
	testkit.Check(t, err)
	t.Cleanup(func() { _ = s.close() })
	return s
}

// greyLevels gives those of the first five samples that a worker opens, warm and then cold.
func greyLevels(t *testing.T, r *result.Result, data *loader.Dataset, length int) string {
	t.Helper()
	const script = `
import itertools, json, sys
from iobound import samples, stock_loader
request = {**json.loads(sys.argv[1]), "first_worker": 0, "all_workers": 1, "batch": 1}
images = samples.good_images(stock_loader.open_source(request, 0), lambda: None)
opened = [[s.image, *s.photos, *s.masks] for s in itertools.islice(images, 5)]
print([image.convert("L").getpixel((0, 0)) for sample in opened for image in sample], end="")`
	python := testkit.Python(t)
	var levels []string
	for _, cache := range []string{"warm", "cold"} {
		r.Settings.Cache = cache
		r.Settings.Shape[0] = 1
		request, err := json.Marshal(map[string]any{"manifest": oneLap(t, r, data, length).manifest, "settings": r.Settings})
		testkit.Check(t, err)
		cmd := exec.CommandContext(t.Context(), python, "-B", "-c", script, string(request))
		cmd.Env = append(os.Environ(), "PYTHONPATH=../../../../python")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		levels = append(levels, string(output))
	}
	return strings.Join(levels, " ")
}

func TestPyTorchsWorkersReadEachImageOnceALap(t *testing.T) {
	folder := dataSets(t)
	for _, name := range []string{"a.rec", "bare.rec", "folder"} {
		for _, length := range []int{1, 3} {
			got := greyLevels(t, briefRun(), open(t, filepath.Join(folder, name)), length)
			if got != "[10, 20, 30, 40, 50] [10, 20, 30, 40, 50]" {
				t.Errorf("%s in spans of %d: %s", name, length, got)
			}
		}
	}
}

func TestPyTorchsWorkersOpenEveryImageOfASample(t *testing.T) {
	files := map[string][]byte{"images/a.jpg": testkit.JPEG(8, 8, 1), "masks/a.jpg": testkit.JPEG(8, 8, 2), "images/b.jpg": testkit.JPEG(8, 8, 3), "masks/b.jpg": []byte("broken")}
	got := greyLevels(t, briefRun(), open(t, testkit.Files(t, files)), 1)
	if want := "[1, 2, 1, 2, 1, 2, 1, 2, 1, 2]"; got != want+" "+want {
		t.Errorf("%s, want %s twice", got, want)
	}
}

func TestPyTorchsWorkersReadOnlyTheCachedPartOfAWarmStream(t *testing.T) {
	var members []testkit.Member
	for i := range 5 {
		members = append(members, testkit.Member{Name: fmt.Sprint(i, ".jpg"), Data: testkit.JPEG(8, 8, byte(i))}, testkit.Member{Name: fmt.Sprint(i, ".cls")})
	}
	for how, want := range map[string]string{"plain": "[0, 1, 2, 3, 4] [0, 1, 2, 3, 4]", "gzip": "[0, 1, 0, 1, 0] [0, 1, 2, 3, 4]"} {
		data := open(t, testkit.Files(t, map[string][]byte{"a.tar": testkit.Compress(testkit.Tar(members...), how)}))
		r := &result.Result{Dataset: result.Dataset{Images: 5}, Storage: &result.Storage{WarmShare: 0.4}}
		if got := greyLevels(t, r, data, 2); got != want {
			t.Errorf("%s: %s", how, got)
		}
	}
}

type header struct{ Failed, Length, Width, Height, Channels, Others int64 }

func dial(t *testing.T, s *source) net.Conn {
	t.Helper()
	conn, err := net.Dial("unix", s.manifest.Socket)
	testkit.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func fetch(t *testing.T, conn net.Conn) (header, []byte) {
	t.Helper()
	_, err := conn.Write([]byte{0})
	testkit.Check(t, err)
	var h header
	testkit.Check(t, binary.Read(conn, binary.LittleEndian, &h))
	body := make([]byte, h.Length)
	_, err = io.ReadFull(conn, body)
	testkit.Check(t, err)
	return h, body
}

func TestOnlyPlainFilesAreLeftToTheWorkers(t *testing.T) {
	folder := dataSets(t)
	if m := oneLap(t, briefRun(), open(t, filepath.Join(folder, "folder")), 1).manifest; m.FileList == "" || m.Socket != "" {
		t.Errorf("a folder: %+v", m)
	}
	if m := oneLap(t, briefRun(), open(t, filepath.Join(folder, "a.rec")), 1).manifest; m.FileList != "" || m.Socket == "" {
		t.Errorf("records: %+v", m)
	}
}

func TestWorkersShareTheSpansAndABadRecordCostsOnlyItself(t *testing.T) {
	first, last := testkit.JPEG(8, 8, 1), testkit.JPEG(8, 8, 2)
	rec, idx := testkit.RecordIO(testkit.ImageRecord(first, 1), bytes.Repeat([]byte{0xff}, 400), testkit.ImageRecord(last, 1))
	data := open(t, filepath.Join(testkit.Files(t, map[string][]byte{"a.rec": rec, "a.idx": idx}), "a.rec"))
	s := oneLap(t, briefRun(), data, 1)
	workers := []net.Conn{dial(t, s), dial(t, s)}
	for i, want := range [][]byte{first, nil, last, first} {
		h, body := fetch(t, workers[i%2])
		if want == nil && (h.Failed != 1 || !bytes.Contains(body, []byte("a.rec"))) || want != nil && (h.Failed != 0 || !bytes.Equal(body, want)) {
			t.Errorf("sample %d: %+v %.60q", i, h, body)
		}
	}
	testkit.Check(t, s.close())
	if _, err := workers[0].Read(make([]byte, 1)); err == nil {
		t.Error("a connection outlives the server")
	}
}

func TestRawPixelsAreServedWithTheirShape(t *testing.T) {
	h, _ := fetch(t, dial(t, oneLap(t, briefRun(), open(t, "../../../../loader/testdata/pixels_v7.mat"), 1)))
	if h.Failed != 0 || h.Width == 0 || h.Length != h.Width*h.Height*h.Channels {
		t.Errorf("%+v", h)
	}
}

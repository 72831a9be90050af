package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
)

const hush = "HUSH"

// bucketOfImages has some images of a given size as a folder, as four tar shards and as RecordIO.
func bucketOfImages(count, bytes int) map[string][]byte {
	image := testkit.JPEG(64, 48, 7)
	image = append(image, make([]byte, max(0, bytes-len(image)))...)
	files := map[string][]byte{}
	var members []testkit.Member
	var records [][]byte
	for i := range count {
		files[fmt.Sprintf("photos/%d/%d.jpg", i%2, i)] = image
		members = append(members, testkit.Member{Name: fmt.Sprintf("%d.jpg", i), Data: image})
		records = append(records, testkit.ImageRecord(image, 1))
	}
	for i := range 4 {
		files[fmt.Sprintf("shards/%d.tar", i)] = testkit.Tar(members[i*count/4 : (i+1)*count/4]...)
	}
	files["train.rec"], files["train.idx"] = testkit.RecordIO(records...)
	return files
}

// wantNoSecret looks at what was printed, and at every file in the working folder and its name.
func wantNoSecret(t *testing.T, o outcome) {
	t.Helper()
	all := o.stdout + o.stderr
	testkit.Check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		all += path
		if err == nil && !entry.IsDir() {
			all += string(testkit.Read(t, path))
		}
		return err
	}))
	for _, secret := range []string{hush + "-", objects.AccessKey, objects.SecretKey, "X-Amz-"} {
		if at := strings.Index(all, secret); at >= 0 {
			t.Errorf("a secret is in: %s", all[max(0, at-200):at+len(secret)])
		}
	}
}

func TestARunOnObjectStorageIsColdAndSaysWhatItUsed(t *testing.T) {
	t.Chdir(t.TempDir())
	server := (&objects.Server{Files: bucketOfImages(8, 0)}).Start(t)
	o := succeed(t, "run "+tiny+"--gpu-rate 1e9 -- s3://bucket/photos")
	testkit.WantText(t, o.stdout, "(0 retried, 0 throttled)")
	o = succeed(t, "report --verbose "+defaultOut)
	testkit.WantText(t, o.stdout, "reading only, object storage", "first byte after", "(0 retried, 0 throttled)", "of at most 1,000,000 and 25 GB", "all alike")
	testkit.WantText(t, string(testkit.Read(t, "iobound-out/report.html")), "first byte after", "(0 retried, 0 throttled)")
	r, err := readResult(defaultOut)
	testkit.Check(t, err)
	if s, v := r.Storage, r.Verdict; s.State != "cold" || s.Warm != nil || s.Fits || s.ColdProof != nil || *v.FirstEpoch != *v.LaterEpochs {
		t.Errorf("the storage is %+v, and the verdict %+v", s, v)
	}
	// A request that the end of a trial cancels may not reach the server.
	if used := r.ObjectStorage; used.Requests < server.Requests.Load() || used.Bytes == 0 || used.FirstByteMillis.P50 <= 0 || used.BytesPerSec <= 0 {
		t.Errorf("%+v, where the server counted %d requests", used, server.Requests.Load())
	}
	wantNoSecret(t, o)

	wantKeys(t, succeed(t, tiny+"--test-io --json s3://bucket/shards").stdout, map[string]string{"settings.cache": "cold", "object_storage.requests": "present"})
	testkit.WantText(t, iobound(t, tiny+"--cache warm --gpu-rate 1 s3://bucket/photos").stderr, "--cache warm cannot be measured")
}

func TestRanksAddUpWhatTheyAskOfObjectStorage(t *testing.T) {
	t.Chdir(t.TempDir())
	(&objects.Server{Files: bucketOfImages(8, 0)}).Start(t)
	_, r := together(t, 2, "--gpu-rate 0.01 s3://bucket/shards")
	if sum := r.Ranks[0].ObjectStorage.Requests + r.Ranks[1].ObjectStorage.Requests; r.ObjectStorage.Requests != sum || r.Dataset.Images != 8 || r.Storage.State != "cold" {
		t.Errorf("%d images with %+v, where the ranks made %d requests", r.Dataset.Images, r.ObjectStorage, sum)
	}
	for rank, o := range asRanks(t, 2, "--gpu-rate 0.01 --trials 100 --max-requests 100 s3://bucket/shards") {
		if o.status != exitUnusable || !strings.Contains(o.stderr, "--max-requests") {
			t.Errorf("rank %d at its cap: %+v", rank, o)
		}
	}
}

func TestARunAtItsCapKeepsItsTrialsAndGivesNoVerdict(t *testing.T) {
	t.Chdir(t.TempDir())
	server := (&objects.Server{Files: bucketOfImages(8, 0)}).Start(t)
	o := iobound(t, tiny+"--gpu-rate 1 --trials 5000 --max-requests 1000 s3://bucket/photos")
	r, err := readResult(defaultOut)
	testkit.Check(t, err)
	if o.status != exitUnusable || r.Verdict != nil || !r.ObjectStorage.CapReached || len(r.Pipeline.Trials) == 0 || r.Pipeline.Failed > 0 || server.Requests.Load() > 1000 {
		t.Errorf("%+v after %d requests", o, server.Requests.Load())
	}
	testkit.WantText(t, o.stdout+o.stderr, "stopped by its cap on object storage, so there is no verdict", "allow more with --max-requests")
}

func TestPackAndVerifyNeverPassOverAFailureOfObjectStorage(t *testing.T) {
	t.Chdir(t.TempDir())
	var reads atomic.Int64
	(&objects.Server{Files: bucketOfImages(40, 0), Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		isWhole := strings.HasSuffix(r.URL.Path, ".jpg") && r.Header.Get("Range") == ""
		return isWhole && reads.Add(1) > 20 && objects.Refuse(w, r, http.StatusBadRequest, "ExpiredToken")
	}}).Start(t)
	for line, want := range map[string]string{
		"pack s3://bucket/photos out.rec":                   "your keys have expired",
		"inspect --verify s3://bucket/photos":               "your keys have expired",
		tiny + "--gpu-rate 1 --trials 9 s3://bucket/photos": "your keys have expired",
		"pack --max-requests 60 s3://bucket/photos out.rec": "takes about 40 more; allow that with --max-requests",
		"pack s3://bucket/photos s3://bucket/out.rec":       "only reads from object storage",
		"s3://bucket/photos --out s3://bucket/out":          "only reads from object storage",
	} {
		reads.Store(0)
		if o := iobound(t, line); o.status != exitUnusable || !strings.Contains(o.stderr, want) || o.stdout != "" {
			t.Errorf("%s: %+v, want %q", line, o, want)
		}
		if files, _ := os.ReadDir("."); len(files) > 0 {
			t.Fatalf("%s left %v", line, files)
		}
	}
}

func TestSecretsInURLsReachNoOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	const query = "?sig=" + hush + "-1;a={1,2}"
	server := (&objects.Server{Files: bucketOfImages(8, 0), Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		return "?"+r.URL.RawQuery != query && objects.Refuse(w, r, http.StatusForbidden, "AccessDenied")
	}}).Start(t)
	base := strings.Replace(server.URL, "//", "//me:"+hush+"-2@", 1)
	rec := base + "/train.rec" + query
	testkit.Check(t, os.WriteFile("a.lst", []byte("0\t0\t0/0.jpg\n1\t1\t1/1.jpg\n2\t1\t1/absent.jpg\n"), 0o644))
	for line, status := range map[string]int{
		tiny + "--gpu-rate 1e9 " + base + "/shards/{0..3}.tar" + query: exitDone,
		tiny + "--gpu-rate 1 a.lst --root=" + base + "/photos" + query: exitDone,
		"inspect --verify --json " + rec:                               exitDone,
		"inspect --verify a.lst --root " + base + "/photos" + query:    exitFailed,
		"pack " + rec + " out.rec":                                     exitDone,
		"inspect " + rec + "0":                                         exitUnusable,
		"inspect " + base + "/absent.tar" + query:                      exitUnusable,
		"inspect gs" + rec[len("http"):]:                               exitUnusable,
		"inspect s3://me:" + hush + "-3@bucket/train.rec":              exitUnusable,
		"run --data-train " + rec + " " + rec:                          exitUnusable,
		"run --trials " + rec:                                          exitUnusable,
		"report " + rec:                                                exitUnusable,
	} {
		o := iobound(t, line)
		if o.status != status {
			t.Errorf("%s: %+v", line, o)
		}
		wantNoSecret(t, o)
	}
	wantNoSecret(t, succeed(t, tiny+"--gpu-rate 1 "+rec+" --loader-cmd", "yes 5 images/sec | head; : '"+rec+"'"))
	testkit.WantText(t, string(testkit.Read(t, "iobound-out/result.json")), server.URL+"/train.rec")
}

func TestRealS3FeedsEveryVerb(t *testing.T) {
	server := objects.StartSeaweedFS(t)
	python := testkit.Python(t)
	t.Chdir(t.TempDir())
	server.Put(t, objects.Bucket, bucketOfImages(40, 50_000))
	for _, data := range []string{"s3://bucket/photos", "s3://bucket/shards/{0..3}.tar", "s3://bucket/train.rec", server.Sign(t, "train.rec")} {
		wantKeys(t, succeed(t, "inspect --verify --json", data).stdout, map[string]string{"images": "40", "decoded": "40"})
		o := succeed(t, "pack --force --json", data, "out.rec")
		wantKeys(t, o.stdout, map[string]string{"images": "40"})
		testkit.WantText(t, o.stderr, "object storage: ")
		if _, r := together(t, 2, "--gpu-rate 0.01", data); r.Dataset.Images != 40 || r.Pipeline.Failed > 0 || r.Verdict == nil {
			t.Errorf("as two ranks, %s gave %+v", r.Dataset.Paths, r.Pipeline)
		}
		wantNoSecret(t, o)
	}
	for _, data := range []string{"s3://bucket/photos", "s3://bucket/shards"} {
		o := succeed(t, tiny+"--gpu-rate 0.01 --json --loader torch --loader-workers 2 --python "+python, data)
		r, err := result.Read(strings.NewReader(o.stdout))
		testkit.Check(t, err)
		if r.Loader == nil || r.Loader.ImagesPerSec <= 0 {
			t.Errorf("the stock DataLoader did not read %s: %q", data, r.Warnings)
		}
		wantNoSecret(t, o)
	}
}

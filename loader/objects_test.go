package loader_test

import (
	"bytes"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/store/remote"
)

const (
	secret      = "HUSH"
	signedQuery = "?Signature=" + secret + "%2F;a={1,2}::b*"
)

// bucketFiles has the same six images as a folder, a list, tar shards and RecordIO.
func bucketFiles() map[string][]byte {
	files := map[string][]byte{"photos/": nil, "photos/a/": nil}
	var records [][]byte
	var members []testkit.Member
	for i := range 6 {
		image := append(testkit.JPEG(16, 16, byte(40*i)), make([]byte, 40_000)...)
		name := fmt.Sprintf("%c/100%% é+#%d?.jpg", 'a'+i/3, i)
		files["photos/"+name] = image
		files["lists/train.lst"] = fmt.Appendf(files["lists/train.lst"], "%d\t%d\tphotos/%s\n", i, i/3, name)
		records = append(records, testkit.ImageRecord(image, float32(i/3)))
		members = append(members, testkit.Member{Name: fmt.Sprintf("%d.jpg", i), Data: image})
	}
	files["shards/s-00.tar"] = testkit.Tar(members[:3]...)
	files["shards/s-01.tar"] = testkit.Tar(members[3:]...)
	files["z ipped/all.tar.gz"] = testkit.Compress(testkit.Tar(members...), "gzip")
	files["rec/train.rec"], files["rec/train.idx"] = testkit.RecordIO(records...)
	return files
}

// readObjects returns every image, or the first error.
func readObjects(t *testing.T, path string, options loader.Options) (*loader.Dataset, [][]byte, error) {
	t.Helper()
	data, err := loader.Open(t.Context(), []string{path}, options)
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(func() { _ = data.Close() })
	reader, err := data.NewReader()
	if err != nil {
		return data, nil, err
	}
	defer reader.Close()
	reader.Select(0, data.Units())
	var images [][]byte
	for {
		var sample loader.Sample
		if err := reader.Next(&sample); errors.Is(err, io.EOF) {
			return data, images, nil
		} else if err != nil {
			return data, images, fmt.Errorf("%s: %w", sample.Name(), err)
		}
		images = append(images, sample.Data)
	}
}

func wantTheSixImages(t *testing.T, path string, options loader.Options) *loader.Dataset {
	t.Helper()
	data, images, err := readObjects(t, path, options)
	testkit.Check(t, err)
	want := make([][]byte, 6)
	for i := range want {
		want[i] = append(testkit.JPEG(16, 16, byte(40*i)), make([]byte, 40_000)...)
	}
	if !slices.EqualFunc(images, want, bytes.Equal) {
		t.Errorf("%s gave %d images, or other bytes than were stored", path, len(images))
	}
	return data
}

func TestEveryWayToNameObjects(t *testing.T) {
	server := (&objects.Server{Files: bucketFiles(), PageKeys: 2}).Start(t)
	localList := filepath.Join(testkit.Files(t, map[string][]byte{"a.lst": server.Files["lists/train.lst"]}), "a.lst")
	for _, c := range []struct{ path, root, kind, wantRoot string }{
		{path: "s3://bucket/photos", kind: "folder"},
		{path: "s3://bucket/photos/", kind: "folder"},
		{path: "s3://bucket/ph*/[ab]", kind: "folder"},
		{path: "s3://bucket/shards", kind: "tar"},
		{path: "s3://bucket/shards/s-0?.tar", kind: "tar"},
		{path: "s3://bucket/shards/s-{00..01}.tar", kind: "tar"},
		{path: "s3://bucket/shards/s-00.tar::s3://bucket/shards/s-01.tar", kind: "tar"},
		{path: "s3://bucket/rec", kind: "recordio"},
		{path: "s3://bucket/lists/train.lst", kind: "list", wantRoot: "s3://bucket"},
		{path: localList, root: "s3://bucket/photos", kind: "list", wantRoot: "s3://bucket/photos"},
		{path: server.URL + "/shards/s-{00..01}.tar", kind: "tar"},
		{path: server.URL + "/z%20ipped/all.tar.gz", kind: "tar"},
		{path: server.URL + "/rec/train.rec", kind: "recordio"},
		{path: server.URL + "/lists/train.lst", kind: "list", wantRoot: server.URL},
		{path: localList, root: server.URL, kind: "list", wantRoot: server.URL},
	} {
		before := server.Requests.Load()
		data := wantTheSixImages(t, c.path, loader.Options{Root: c.root})
		if info := data.Info(); info.Kind != c.kind || info.Root != c.wantRoot || info.Images != 6 || !data.InObjectStorage() {
			t.Errorf("%s is %+v", c.path, info)
		}
		if traffic, served := data.Traffic(), server.Requests.Load()-before; traffic.Requests != served || traffic.Retries > 0 {
			t.Errorf("%s counted %+v, and the server %d requests", c.path, traffic, served)
		}
	}
}

func TestAnIndexInABucketMayHaveItsImagesOnADisk(t *testing.T) {
	files := bucketFiles()
	(&objects.Server{Files: files}).Start(t)
	local := map[string][]byte{}
	for name, data := range files {
		if strings.HasSuffix(name, ".jpg") {
			local[name] = data
		}
	}
	if wantTheSixImages(t, "s3://bucket/lists/train.lst", loader.Options{Root: testkit.Files(t, local)}).InObjectStorage() {
		t.Error("the images are taken to be in object storage")
	}
}

func TestAURLWithinADataFileCausesNoRequest(t *testing.T) {
	other := (&objects.Server{Files: bucketFiles()}).Start(t)
	(&objects.Server{Files: map[string][]byte{"a.txt": []byte(other.URL + "/photos/a/1.jpg 0\n")}}).Start(t)
	_, _, err := readObjects(t, "s3://bucket/a.txt", loader.Options{})
	testkit.WantError(t, err, "--root")
	if other.Requests.Load() > 0 {
		t.Error("a server that only a list names was asked")
	}
}

func TestSecretsReachOnlyTheServer(t *testing.T) {
	server := (&objects.Server{Files: bucketFiles(), Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		signed := "?"+r.URL.RawQuery == signedQuery && password == secret+"/" && !strings.HasSuffix(r.URL.Path, ".idx")
		return !signed && objects.Refuse(w, r, http.StatusForbidden, "AccessDenied")
	}}).Start(t)
	for _, name := range []string{"/shards/s-{00..01}.tar", "/rec/train.rec", "/lists/train.lst"} {
		data := wantTheSixImages(t, strings.Replace(server.URL, "//", "//me:"+secret+"%2F@", 1)+name+signedQuery, loader.Options{})
		again, err := data.Reopen(t.Context(), loader.Options{})
		testkit.Check(t, err)
		contents, err := again.Inspect(t.Context())
		testkit.Check(t, errors.Join(err, again.Close()))
		if all := fmt.Sprint(data.Info(), contents, data.Extents(0, 1)); strings.Contains(all, secret) || contents.Paths[0] != server.URL+name || len(contents.Warnings) > 0 {
			t.Errorf("%s is described as %s", name, all)
		}
	}
}

type interceptor = func(http.ResponseWriter, *http.Request) bool

func refusing(status int, code string) interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool { return objects.Refuse(w, r, status, code) }
}

// breakingOff sends a part of each answer about a shard. It then stalls until the client leaves, or drops the connection.
func breakingOff(files map[string][]byte, stall bool) interceptor {
	return func(w http.ResponseWriter, r *http.Request) bool {
		whole := httptest.NewRecorder()
		http.ServeContent(whole, r, "", time.Time{}, bytes.NewReader(files[strings.TrimPrefix(r.URL.Path, "/bucket/")]))
		w.Header().Set("Content-Range", whole.Header().Get("Content-Range"))
		w.Header().Set("Content-Length", whole.Header().Get("Content-Length"))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(30_000))
		_ = http.NewResponseController(w).Flush()
		if stall && whole.Body.Len() > 0 {
			<-r.Context().Done()
		}
		return true
	}
}

func quickRetries(t *testing.T) {
	t.Helper()
	before := remote.Patience
	remote.Patience.FirstBackoff = time.Millisecond
	t.Cleanup(func() { remote.Patience = before })
}

func TestEachFailureOfStorageHasItsMessage(t *testing.T) {
	quickRetries(t)
	const shard = "/shards/s-00.tar"
	for _, c := range []struct {
		want, only, path string
		intercept        interceptor
	}{
		{want: "no such file or folder", path: "/shards/s-{00..02}.tar"},
		{want: "cannot be listed", only: "http", path: "/shards/*.tar"},
		{want: "cannot be listed", only: "http", path: "/shards/train"},
		{want: "cannot be listed", only: "http", path: "/shards/"},
		{want: "access denied (403 Forbidden)", intercept: refusing(403, "AccessDenied")},
		{want: "access denied (403 Forbidden)", only: "s3", path: "/shards/*.tar", intercept: refusing(403, "AccessDenied")},
		{want: "does not accept your keys", only: "s3", intercept: refusing(403, "SignatureDoesNotMatch")},
		{want: "no such bucket", only: "s3", intercept: refusing(404, "NoSuchBucket")},
		{want: "set AWS_REGION", only: "s3", intercept: refusing(301, "PermanentRedirect")},
		{want: "also after 7 retries", intercept: refusing(500, "InternalError")},
		{want: "throttling", intercept: refusing(503, "SlowDown")},
		{want: "the connection dropped", intercept: func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) }},
		{want: "does not support range requests", intercept: func(_ http.ResponseWriter, r *http.Request) bool {
			r.Header.Del("Range")
			return false
		}},
		{want: "other bytes than were asked for", intercept: func(_ http.ResponseWriter, r *http.Request) bool {
			r.Header.Set("Range", "bytes=1-5000")
			return false
		}},
		{want: "no valid answer", only: "http", intercept: func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("Location", "http://[bad?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
			return true
		}},
		{want: "redirects in a circle", only: "http", intercept: func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, r.URL.String(), http.StatusFound)
			return true
		}},
	} {
		server := (&objects.Server{Files: bucketFiles(), Intercept: c.intercept}).Start(t)
		if c.path == "" {
			c.path = shard
		}
		for _, path := range []string{"s3://bucket" + c.path, server.URL + c.path + signedQuery} {
			if !strings.HasPrefix(path, c.only) {
				continue
			}
			_, _, err := readObjects(t, path, loader.Options{})
			if text := fmt.Sprintf("%+v", err); !strings.Contains(text, c.want) || !strings.Contains(text, "bucket/shards/") ||
				strings.Contains(text, secret) || strings.Contains(text, objects.AccessKey) {
				t.Errorf("%s: the error is %s, want %q with the place and no secret", path, text, c.want)
			}
		}
	}
}

func TestPassingFailuresAreRetriedAndCounted(t *testing.T) {
	quickRetries(t)
	for _, scheme := range []string{"s3", "http"} {
		var turn, failed, throttled atomic.Int64
		server := (&objects.Server{Files: bucketFiles(), Intercept: func(w http.ResponseWriter, r *http.Request) bool {
			switch turn.Add(1) % 6 {
			case 2:
				failed.Add(1)
				panic(http.ErrAbortHandler)
			case 4:
				failed.Add(1)
				throttled.Add(1)
				return objects.Refuse(w, r, http.StatusServiceUnavailable, "SlowDown")
			}
			return false
		}}).Start(t)
		base := map[string]string{"s3": "s3://bucket", "http": server.URL}[scheme]
		got := wantTheSixImages(t, base+"/lists/train.lst", loader.Options{}).Traffic()
		if got.Requests != turn.Load() || got.Retries != failed.Load() || got.Throttled != throttled.Load() {
			t.Errorf("%s counted %+v; the server failed %d of %d, and throttled %d", scheme, got, failed.Load(), turn.Load(), throttled.Load())
		}
	}
}

func TestAnAnswerThatBreaksOffOrStallsIsResumed(t *testing.T) {
	quickRetries(t)
	for _, stall := range []bool{false, true} {
		if stall {
			remote.Patience.Stall = 200 * time.Millisecond
		}
		files := bucketFiles()
		(&objects.Server{Intercept: breakingOff(files, stall)}).Start(t)
		data, images, err := readObjects(t, "s3://bucket/shards/s-00.tar", loader.Options{})
		testkit.Check(t, err)
		if len(images) != 3 || !bytes.Contains(files["shards/s-00.tar"], images[2]) || data.Traffic().Retries == 0 {
			t.Errorf("%d images, with %+v", len(images), data.Traffic())
		}
	}
}

func TestAServerThatNeverAnswersIsGivenUp(t *testing.T) {
	quickRetries(t)
	remote.Patience.Stall = 20 * time.Millisecond
	(&objects.Server{Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	}}).Start(t)
	_, _, err := readObjects(t, "s3://bucket/a.tar", loader.Options{})
	testkit.WantError(t, err, "s3://bucket/a.tar: the connection stalled")
}

func TestAPublicBucketInAnotherRegion(t *testing.T) {
	quickRetries(t)
	var signed atomic.Int64
	(&objects.Server{Files: bucketFiles(), Intercept: func(w http.ResponseWriter, r *http.Request) bool {
		authorization := r.Header.Get("Authorization")
		if authorization == "" {
			return false
		}
		signed.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		return !strings.Contains(authorization, "/eu-north-1/") && objects.Refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect")
	}}).Start(t)
	if retries := wantTheSixImages(t, "s3://bucket/shards", loader.Options{}).Traffic().Retries; retries != 1 {
		t.Errorf("finding the region took %d retries", retries)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	signed.Store(0)
	if wantTheSixImages(t, "s3://bucket/shards", loader.Options{}); signed.Load() > 0 {
		t.Error("requests were signed without keys")
	}
}

func TestNoCapIsPassedOrTakenForDamage(t *testing.T) {
	server := (&objects.Server{Files: bucketFiles()}).Start(t)
	for _, path := range []string{"s3://bucket/photos", "s3://bucket/shards", "s3://bucket/rec", "s3://bucket/lists/train.lst"} {
		needed := wantTheSixImages(t, path, loader.Options{}).Traffic()
		for most := range needed.Requests - 1 {
			before := server.Requests.Load()
			_, _, err := readObjects(t, path, loader.Options{MaxRequests: most + 1})
			if served := server.Requests.Load() - before; !errors.Is(err, loader.ErrCap) || served > most+1 {
				t.Errorf("%s with a cap of %d made %d requests, and ended with %v", path, most+1, served, err)
			}
		}
		data, _, err := readObjects(t, path, loader.Options{MaxDownloadBytes: needed.Bytes - 1})
		if testkit.WantError(t, err, "--max-download"); data != nil && data.Traffic().Bytes >= needed.Bytes {
			t.Errorf("%s passed its cap: %+v", path, data.Traffic())
		}
	}
}

func TestALongIndexTakesFewRequests(t *testing.T) {
	files := map[string][]byte{"a.jpg": testkit.JPEG(8, 8, 0), "a.txt": bytes.Repeat([]byte("a.jpg 1\n"), 200_000)}
	var reads atomic.Int64
	(&objects.Server{Files: files, Intercept: func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ".txt") {
			reads.Add(1)
		}
		return false
	}}).Start(t)
	data, err := loader.Open(t.Context(), []string{"s3://bucket/a.txt"}, loader.Options{})
	testkit.Check(t, err)
	defer data.Close()
	if data.Info().Images != 200_000 || reads.Load() > 20 {
		t.Errorf("%d images in %d requests", data.Info().Images, reads.Load())
	}
}

func TestACertificateMustBeTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer((&objects.Server{Files: bucketFiles()}).Start(t))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	objects.UseEndpoint(t, server.URL)
	for _, path := range []string{"s3://bucket/shards", server.URL + "/bucket/shards/s-00.tar" + signedQuery} {
		_, _, err := readObjects(t, path, loader.Options{})
		testkit.WantError(t, err, "certificate is not trusted")
	}
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	t.Setenv("AWS_CA_BUNDLE", testkit.Files(t, map[string][]byte{"ca.pem": authority})+"/ca.pem")
	wantTheSixImages(t, "s3://bucket/shards", loader.Options{})
}

func TestContentsNameObjectsByWholeURLs(t *testing.T) {
	(&objects.Server{Files: bucketFiles()}).Start(t)
	contents, err := wantTheSixImages(t, "s3://bucket/rec", loader.Options{}).Inspect(t.Context())
	testkit.Check(t, err)
	testkit.WantText(t, contents.First.Name, "s3://bucket/rec/train.rec at byte 0")
}

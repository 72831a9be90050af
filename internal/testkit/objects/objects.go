// Package objects is a small object store on loopback, for tests. It speaks plain HTTP, and enough of S3.
package objects

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// The one bucket, and the fixed keys of every test.
const (
	Bucket    = "bucket"
	AccessKey = "TESTACCESSKEY"
	SecretKey = "test-secret-key"
)

// Server serves files at /bucket/NAME. Its settings must not change once it has started.
type Server struct {
	Files map[string][]byte
	// PageKeys, if set, is the most that one page of a listing has.
	PageKeys int
	// Latency comes before each answer, and BytesPerSec, if set, is shared by all.
	Latency     time.Duration
	BytesPerSec float64
	// Intercept, if set, sees each request first, and reports whether it has answered. It may change the request.
	Intercept func(http.ResponseWriter, *http.Request) bool

	// URL is the bucket's as plain HTTP, without a final slash.
	URL string
	// Requests and Bytes count what was served.
	Requests, Bytes atomic.Int64

	keys []string
	tags map[string]string
	link link
}

// Start serves until the test ends, and makes s3://bucket lead here.
func (s *Server) Start(tb testing.TB) *Server {
	tb.Helper()
	s.keys = slices.Sorted(maps.Keys(s.Files))
	s.tags = map[string]string{}
	for key, data := range s.Files {
		s.tags[key] = fmt.Sprintf(`"%x"`, crc32.ChecksumIEEE(data))
	}
	server := httptest.NewServer(s)
	tb.Cleanup(server.Close)
	s.URL = server.URL + "/" + Bucket
	UseEndpoint(tb, server.URL)
	return s
}

// UseEndpoint replaces all of the user's AWS settings, so that no test can reach a real service or a metadata address.
func UseEndpoint(tb testing.TB, endpoint string) {
	tb.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			tb.Setenv(name, "") // this restores it afterwards
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey,
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		tb.Setenv(name, value)
	}
}

// Refuse answers as S3 does. Like S3, it quotes what it was sent.
func Refuse(w http.ResponseWriter, r *http.Request, status int, code string) bool {
	var quoted bytes.Buffer
	_ = xml.EscapeText(&quoted, []byte(r.URL.String()+" "+r.Header.Get("Authorization")))
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, &quoted)
	return true
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Requests.Add(1)
	time.Sleep(s.Latency)
	if s.Intercept != nil && s.Intercept(w, r) {
		return
	}
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	data, found := s.Files[key]
	switch {
	case bucket != Bucket:
		Refuse(w, r, http.StatusNotFound, "NoSuchBucket")
	case r.URL.Query().Has("list-type"):
		s.list(w, r)
	case !found:
		Refuse(w, r, http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", s.tags[key])
		w.Header().Set("Content-Type", "application/octet-stream")
		http.ServeContent(pacedWriter{w, s, r}, r, "", time.Time{}, bytes.NewReader(data))
	}
}

type listing struct {
	XMLName               xml.Name `xml:"ListBucketResult"`
	IsTruncated           bool
	NextContinuationToken string `xml:",omitempty"`
	Contents              []listedFile
	CommonPrefixes        []listedFolder
}

type listedFile struct {
	Key  string
	Size int
}

type listedFolder struct{ Prefix string }

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	prefix := query.Get("prefix")
	room, _ := strconv.Atoi(query.Get("max-keys"))
	if s.PageKeys > 0 {
		room = min(room, s.PageKeys)
	}
	var page listing
	folder := ""
	for _, key := range s.keys {
		rest, within := strings.CutPrefix(key, prefix)
		if !within || key < query.Get("continuation-token") || folder != "" && strings.HasPrefix(key, folder) {
			continue
		}
		if len(page.Contents)+len(page.CommonPrefixes) == room {
			page.IsTruncated = true
			page.NextContinuationToken = key
			break
		}
		if name, _, isFolder := strings.Cut(rest, "/"); isFolder {
			folder = prefix + name + "/"
			page.CommonPrefixes = append(page.CommonPrefixes, listedFolder{folder})
		} else {
			page.Contents = append(page.Contents, listedFile{key, len(s.Files[key])})
		}
	}
	_ = xml.NewEncoder(w).Encode(page) // the client may have gone
}

// link is a wire that sends one piece after another.
type link struct {
	mu   sync.Mutex
	free time.Time
}

// reserve returns when a piece that takes some time will have been sent.
func (l *link) reserve(took time.Duration) time.Time {
	// A sleep that overruns by less than this loses no bandwidth.
	const slack = 5 * time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	if earliest := time.Now().Add(-slack); l.free.Before(earliest) {
		l.free = earliest
	}
	l.free = l.free.Add(took)
	return l.free
}

type pacedWriter struct {
	http.ResponseWriter
	server  *Server
	request *http.Request
}

func (w pacedWriter) Write(p []byte) (int, error) {
	if err := w.request.Context().Err(); err != nil {
		return 0, err
	}
	if rate := w.server.BytesPerSec; rate > 0 {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // the headers wait for no other answer
		time.Sleep(time.Until(w.server.link.reserve(time.Duration(float64(len(p)) / rate * float64(time.Second)))))
	}
	w.server.Bytes.Add(int64(len(p)))
	return w.ResponseWriter.Write(p)
}

package objects

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/iobound/iobound/internal/testkit"
)

// PublicBucket is one of a real server that can be read without keys.
const PublicBucket = "public"

const identities = `{"identities": [
	{"name": "test", "credentials": [{"accessKey": "` + AccessKey + `", "secretKey": "` + SecretKey + `"}], "actions": ["Admin", "Read", "Write", "List"]},
	{"name": "anonymous", "actions": ["Read:` + PublicBucket + `", "List:` + PublicBucket + `"]}]}`

// SeaweedFS is a real S3 server on loopback.
type SeaweedFS struct {
	Endpoint string
	master   string // the URL of the server that hands out volumes
	client   *s3.Client
}

// StartSeaweedFS runs the program in IOBOUND_TEST_WEED until the test ends, or skips the test. It makes s3:// lead there.
func StartSeaweedFS(tb testing.TB) *SeaweedFS {
	tb.Helper()
	program := os.Getenv("IOBOUND_TEST_WEED")
	if program == "" {
		tb.Skip("run by make test-s3")
	}
	folder := testkit.Files(tb, map[string][]byte{"s3.json": []byte(identities)})
	args := []string{
		"server", "-dir=" + folder, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	urls := map[string]string{}
	for _, name := range []string{"s3", "master", "volume", "filer"} {
		port := testkit.ReservePort(tb)
		grpcPort := testkit.ReservePort(tb)
		urls[name] = fmt.Sprintf("http://127.0.0.1:%d", port)
		args = append(args, fmt.Sprintf("-%s.port=%d", name, port), fmt.Sprintf("-%s.port.grpc=%d", name, grpcPort))
		tb.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", name, grpcPort)) }) // no flag moves it
	}
	log, err := os.Create(filepath.Join(folder, "log"))
	testkit.Check(tb, err)
	defer log.Close()
	server := exec.CommandContext(tb.Context(), program, args...)
	server.Dir = folder
	server.Env = []string{"HOME=" + folder, "AWS_EC2_METADATA_DISABLED=true"}
	server.Stdout = log
	server.Stderr = log
	testkit.Check(tb, server.Start())
	tb.Cleanup(func() {
		_ = server.Wait() // the context has killed it
		if tb.Failed() {
			tb.Logf("SeaweedFS's log:\n%s", testkit.Read(tb, log.Name()))
		}
	})

	s := &SeaweedFS{Endpoint: urls["s3"], master: urls["master"]}
	UseEndpoint(tb, s.Endpoint)
	s.client = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
		RetryMaxAttempts: 1, // a retry would hide a server that is not ready
	})
	if err := s.waitUntilUp(tb.Context()); err != nil {
		tb.Fatalf("SeaweedFS did not start: %v", err)
	}
	for _, name := range []string{Bucket, PublicBucket} {
		testkit.Check(tb, s.makeBucket(tb.Context(), name))
	}
	return s
}

// waitUntilUp waits until the S3 server answers, and the master knows the volume server.
func (s *SeaweedFS) waitUntilUp(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := s.checkUp(ctx)
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (s *SeaweedFS) checkUp(ctx context.Context) error {
	if _, err := s.client.ListBuckets(ctx, &s3.ListBucketsInput{}); err != nil {
		return err
	}
	body, err := s.askMaster(ctx, "/dir/status")
	if err != nil {
		return err
	}
	var status struct{ Topology struct{ Free int } }
	if err := json.Unmarshal(body, &status); err != nil {
		return err
	}
	if status.Topology.Free == 0 {
		return errors.New("no volume server has joined")
	}
	return nil
}

// makeBucket returns once the bucket takes writes. A master that has a volume refuses them until it is 15 s old,
// and makes a second volume only after that.
func (s *SeaweedFS) makeBucket(ctx context.Context, name string) error {
	if _, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}); err != nil {
		return err
	}
	_, err := s.askMaster(ctx, "/vol/grow?count=2&collection="+name)
	return err
}

func (s *SeaweedFS) askMaster(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.master+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return body, err
}

// Put stores files in a bucket.
func (s *SeaweedFS) Put(tb testing.TB, bucket string, files map[string][]byte) {
	tb.Helper()
	var group errgroup.Group
	group.SetLimit(8)
	for _, key := range slices.Sorted(maps.Keys(files)) {
		group.Go(func() error {
			_, err := s.client.PutObject(tb.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: bytes.NewReader(files[key])})
			return err
		})
	}
	testkit.Check(tb, group.Wait())
}

// Sign returns a URL that lets anyone read one file of Bucket.
func (s *SeaweedFS) Sign(tb testing.TB, key string) string {
	tb.Helper()
	request, err := s3.NewPresignClient(s.client).PresignGetObject(tb.Context(), &s3.GetObjectInput{Bucket: new(Bucket), Key: &key})
	testkit.Check(tb, err)
	return request.URL
}

package objects

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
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
	ports := freePorts(tb, 8)
	for i, name := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, fmt.Sprintf("-%s.port=%d", name, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", name, ports[2*i+1]))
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
	tb.Cleanup(func() { _ = server.Wait() }) // the context has killed it

	s := &SeaweedFS{Endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0])}
	UseEndpoint(tb, s.Endpoint)
	s.client = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, UsePathStyle: true, Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	if err := s.makeBuckets(tb.Context()); err != nil {
		tb.Fatalf("SeaweedFS did not start: %v\n%s", err, testkit.Read(tb, log.Name()))
	}
	return s
}

func freePorts(tb testing.TB, count int) (ports []int) {
	tb.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Check(tb, err)
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports
}

// makeBuckets first waits until the server answers.
func (s *SeaweedFS) makeBuckets(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		_, err := s.client.ListBuckets(ctx, &s3.ListBucketsInput{}, func(o *s3.Options) { o.RetryMaxAttempts = 1 })
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			return err
		}
	}
	for _, name := range []string{Bucket, PublicBucket} {
		if _, err := s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name}); err != nil {
			return err
		}
	}
	return nil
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

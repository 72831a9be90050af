package loader_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/objects"
	"github.com/iobound/iobound/loader"
)

func TestRealS3(t *testing.T) {
	server := objects.StartSeaweedFS(t)
	server.Put(t, objects.Bucket, bucketFiles())
	server.Put(t, objects.PublicBucket, bucketFiles())
	wantError := func(t *testing.T, path, want string) {
		t.Helper()
		_, _, err := readObjects(t, path, loader.Options{})
		testkit.WantError(t, err, want)
		if text := err.Error(); strings.Contains(text, objects.AccessKey) || strings.Contains(text, "X-Amz") {
			t.Errorf("a secret is in: %s", text)
		}
	}

	t.Run("every way to name data", func(t *testing.T) {
		for _, path := range []string{"photos", "photos/", "ph*/[ab]", "shards", "shards/s-0?.tar", "shards/s-{00..01}.tar", "z ipped/all.tar.gz", "rec", "lists/train.lst"} {
			wantTheSixImages(t, "s3://bucket/"+path, loader.Options{})
		}
	})
	t.Run("a listing of several pages", func(t *testing.T) {
		files := map[string][]byte{"many/empty.txt": nil}
		for i := range 2100 {
			files[fmt.Sprintf("many/c/%d.jpg", i)] = testkit.JPEG(8, 8, 0)
		}
		server.Put(t, objects.Bucket, files)
		_, images, err := readObjects(t, "s3://bucket/many", loader.Options{})
		if err != nil || len(images) != 2100 {
			t.Errorf("%d images: %v", len(images), err)
		}
		wantError(t, "s3://bucket/many/empty.txt", "the file is empty")
	})
	t.Run("signed URLs", func(t *testing.T) {
		wantTheSixImages(t, server.Sign(t, "z ipped/all.tar.gz"), loader.Options{})
		wantTheSixImages(t, server.Sign(t, "shards/s-00.tar")+"::"+server.Sign(t, "shards/s-01.tar"), loader.Options{})
		if warnings := wantTheSixImages(t, server.Sign(t, "rec/train.rec"), loader.Options{}).Info().Warnings; warnings != nil {
			t.Error(warnings)
		}
		wantError(t, server.Sign(t, "rec/train.rec")+"0", "access denied")
	})
	t.Run("what is not there", func(t *testing.T) {
		wantError(t, "s3://bucket/shards/s-02.tar", "s3://bucket/shards/s-02.tar: no such file or folder")
		wantError(t, "s3://absent/shards", "no such bucket")
	})
	t.Run("wrong keys", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		wantError(t, "s3://bucket/shards", "does not accept your keys")
	})
	t.Run("no keys", func(t *testing.T) {
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		wantError(t, "s3://bucket/shards", "no keys could be loaded")
		wantTheSixImages(t, "s3://public/photos", loader.Options{})
		wantTheSixImages(t, server.Endpoint+"/public/shards/s-{00..01}.tar", loader.Options{})
	})
	t.Run("a profile", func(t *testing.T) {
		profile := fmt.Sprintf("[profile lab]\nendpoint_url = %s\naws_access_key_id = %s\naws_secret_access_key = %s\n", server.Endpoint, objects.AccessKey, objects.SecretKey)
		t.Setenv("AWS_CONFIG_FILE", testkit.Files(t, map[string][]byte{"config": []byte(profile)})+"/config")
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		t.Setenv("AWS_PROFILE", "lab")
		wantTheSixImages(t, "s3://bucket/shards", loader.Options{})
		t.Setenv("AWS_PROFILE", "other")
		wantError(t, "s3://bucket/shards", `no AWS profile "other"`)
	})
}

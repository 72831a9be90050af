package main

import (
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit/objects"
)

// Neither rig is parallel, since each sets the environment.

func TestRigOfABucketWithLatency(t *testing.T) {
	skipUnlessRigs(t)
	server := (&objects.Server{Files: bucketOfImages(400, 20_000), Latency: 200 * time.Millisecond, BytesPerSec: 100e6}).Start(t)
	r := runApart(t, "s3://bucket/photos"+lightWork+"--gpu-rate 5000 --batch-size 64 --trials 3 --duration 600ms")
	wantAdvice(t, r, "storage readers measured")
	wantNear(t, "storage", r.Storage.Cold.ImagesPerSec, float64(r.Pipeline.Readers)/server.Latency.Seconds())
	wantNear(t, "the time to a first byte", r.ObjectStorage.FirstByteMillis.P50, 200)
	if most := r.Storage.Readers[len(r.Storage.Readers)-1].Readers; most < 256 {
		t.Errorf("the sweep ended at %d reads in flight", most)
	}
}

func TestRigOfAServerWithBandwidth(t *testing.T) {
	skipUnlessRigs(t)
	server := (&objects.Server{Files: bucketOfImages(400, 111_000), Latency: 10 * time.Millisecond, BytesPerSec: 100e6}).Start(t)
	r := runApart(t, server.URL+"/shards/{0..3}.tar"+lightWork+"--test-io --trials 4 --duration 1s")
	wantNear(t, "the pipeline's bytes per second", r.ObjectStorage.BytesPerSec, server.BytesPerSec)
}

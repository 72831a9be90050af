package tar_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func openShard(t *testing.T, members []testkit.Member, compression string) *loader.Dataset {
	t.Helper()
	return openShardWith(t, loader.Options{}, members, compression)
}

func openShardWith(t *testing.T, options loader.Options, members []testkit.Member, compression string) *loader.Dataset {
	t.Helper()
	return loadertest.Open(t, options, testkit.Files(t, map[string][]byte{"a": testkit.Compress(testkit.Tar(members...), compression)})+"/a")
}

func TestAKeyEndsAtTheFirstDotOfTheBaseName(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 6))
	for round := range 18 {
		var members []testkit.Member
		var want []string
		for i := range 1 + rng.IntN(12) {
			key := fmt.Sprint("v1.2/s", i)
			sample := []testkit.Member{{Name: key + []string{".cls", ".CLS", ".target.cls"}[rng.IntN(3)], Data: fmt.Append(nil, i)}, {Name: key + ".meta.json"}}
			for _, ending := range []string{".left.jpg", ".jpg", ".seg.0.png"}[:1+rng.IntN(3)] {
				sample = append(sample, testkit.Member{Name: key + ending, Data: noise(rng, 1+rng.IntN(3000))})
			}
			rng.Shuffle(len(sample), func(a, b int) { sample[a], sample[b] = sample[b], sample[a] })
			for _, m := range sample {
				if strings.HasSuffix(m.Name, "g") {
					want = append(want, fmt.Sprint(m.Name, []int{i}, crc32.ChecksumIEEE(m.Data)))
				}
			}
			members = append(members, sample...)
		}
		d := openShardWith(t, loader.Options{Samples: "files"}, members, compressions[round%3])
		for _, span := range []int{1, 3, 100} {
			samples, failures := loadertest.ReadAll(t, d, span)
			var got []string
			for _, s := range samples {
				got = append(got, fmt.Sprint(s.StoredName(), s.Label, crc32.ChecksumIEEE(s.Data)))
			}
			if !slices.Equal(got, want) || failures != nil {
				t.Fatalf("round %d, spans of %d: %v, failures %v", round, span, describeAll(samples), failures)
			}
		}
	}
}

func TestNumberedFilesKeepTheirOwnLabelsAndAreReadApart(t *testing.T) {
	const images, unlabelled = 1100, 7
	var members []testkit.Member
	for i := range images {
		if i != unlabelled {
			members = append(members, testkit.Member{Name: fmt.Sprintf("cat.%d.cls", i), Data: fmt.Append(nil, i)})
		}
		members = append(members, testkit.Member{Name: fmt.Sprintf("cat.%d.jpg", i), Data: []byte("x")})
	}
	for _, compression := range compressions[:2] {
		samples, _ := loadertest.ReadAll(t, openShard(t, members, compression), 50)
		for i, s := range samples {
			if want := []float64{float64(i)}; i != unlabelled && !slices.Equal(s.Label, want) || i == unlabelled && len(s.Label) > 0 {
				t.Fatalf("%s: %s has the label %v", compression, s.Name(), s.Label)
			}
		}
		if len(samples) != images {
			t.Errorf("%s: %d images", compression, len(samples))
		}
	}
	reader, err := openShard(t, members, "plain").NewReader()
	testkit.Check(t, err)
	defer reader.Close()
	reader.Select(images/2, images/2+5)
	if err := reader.Next(new(loader.Sample)); err != nil {
		t.Errorf("the middle of the archive gives %v", err)
	}
}

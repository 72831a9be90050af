package tar_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/loader/internal/loadertest"
)

func TestTheImagesOfAKeyAreOneSample(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for round := range 12 {
		var members []testkit.Member
		count := 8 + rng.IntN(12)
		for i := range count {
			var sample []testkit.Member
			for _, ending := range []string{".jpg", ".mask.png", ".target.png"} {
				name := fmt.Sprint(i, ending)
				sample = append(sample, testkit.Member{Name: name, Data: []byte(name)})
			}
			sample = append(sample, testkit.Member{Name: fmt.Sprint(i, ".cls"), Data: fmt.Append(nil, i)})
			rng.Shuffle(len(sample), func(a, b int) { sample[a], sample[b] = sample[b], sample[a] })
			members = append(members, sample...)
		}
		d := openShard(t, members, compressions[round%3])
		samples, failures := loadertest.ReadAll(t, d, 1+round)
		if c := loadertest.Inspect(t, d); len(samples) != count || failures != nil || c.Images != count || c.ImagesPerSample != 3 || d.Info().ImagesPerSample != 3 {
			t.Fatalf("%d samples, failures %v, %+v, want %d", len(samples), failures, c, count)
		}
		for i, s := range samples {
			if string(s.Data) != fmt.Sprint(i, ".jpg") || s.Label[0] != float64(i) || len(s.Others) != 2 {
				t.Fatalf("sample %d is %+v", i, s)
			}
			for _, other := range s.Others {
				if string(other.Data) != other.Name || other.IsMask != (other.Name == fmt.Sprint(i, ".mask.png")) {
					t.Fatalf("sample %d has %+v", i, other)
				}
			}
		}
		testkit.WantText(t, d.Info().Understood, "--samples files")
		if !d.Info().Streams {
			loadertest.WantCover(t, d, 2)
		}
	}
}

func TestManyNumberedFilesWithoutLabelsAreSamplesOfTheirOwn(t *testing.T) {
	var members []testkit.Member
	for i := range 1030 {
		members = append(members, testkit.Member{Name: fmt.Sprintf("cat.%d.jpg", i), Data: []byte("x")})
	}
	for _, compression := range compressions {
		if c := loadertest.Inspect(t, openShard(t, members, compression)); c.Images != 1030 || c.ImagesPerSample != 0 {
			t.Errorf("%s: %+v", compression, c)
		}
	}
}

func TestLabelsInJSONMembers(t *testing.T) {
	for _, c := range []struct {
		json, cls string
		want      []float64
		fault     string
	}{
		{json: `{"label": 3}`, want: []float64{3}},
		{json: "\ufeff" + `{"score": NaN, "labels": [1, 0.5]}`, want: []float64{1, 0.5}},
		{json: `{"label": "cat", "class_id": "7"}`, want: []float64{7}},
		{json: `{"label": "cat"}`, cls: "2", want: []float64{2}},
		{json: `{"label": "cat"}`, fault: `0.json has "cat" for "label"`},
		{json: `{"label": 3`, fault: "0.json is not valid JSON"},
		{json: `{"caption": "a label", "boxes": [{"label": 1}]}`},
		{json: `[{"label": 1}]`},
		{json: `{"label": null}`},
	} {
		members := []testkit.Member{{Name: "0.jpg", Data: []byte("x")}, {Name: "0.json", Data: []byte(c.json)}}
		if c.cls != "" {
			members = append(members, testkit.Member{Name: "0.cls", Data: []byte(c.cls)})
		}
		samples, _ := loadertest.ReadAll(t, openShard(t, members, "plain"), 100)
		if s := samples[0]; !slices.Equal(s.Label, c.want) || (s.LabelErr != nil) != (c.fault != "") {
			t.Errorf("%s gives %v, %v", c.json, s.Label, s.LabelErr)
		} else if c.fault != "" {
			testkit.WantError(t, s.LabelErr, c.fault)
		}
	}
}

package demand

import (
	"fmt"
	"strings"
	"testing"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/gpu"
	"github.com/iobound/iobound/internal/testkit"
)

const noTorch = `{"refusal": {"kind": "unavailable", "message": "cannot import PyTorch"}}`

func TestAStatedRateProbesNothing(t *testing.T) {
	d, _, err := measure(t, Request{Rate: 42, Python: "absent"}, 224, 224)
	if err != nil || d.ImagesPerSec != 42 || d.Source != "stated" {
		t.Errorf("%+v, %v", d, err)
	}
}

func TestWithoutAGPUTheReferenceIsUsedAndSaysSo(t *testing.T) {
	python := testkit.FakePython(t, "say '"+noTorch+"'")
	one, warnings, err := measure(t, Request{Python: python}, 224, 224)
	testkit.Check(t, err)
	if one.Source != "reference" || one.Basis != "reference" || one.Network != "resnet50" || !one.NetworkDefaulted || one.ImageSize[0] != 224 || len(warnings) != 1 {
		t.Errorf("%+v, warnings %q", one, warnings)
	}
	testkit.WantText(t, warnings[0], "not your GPU's", "cannot import PyTorch")

	if two, _, err := measure(t, Request{Python: python, GPUs: gpu.Choice{IDs: []int{0, 1}}}, 224, 224); err != nil || two.ImagesPerSec != 2*one.ImagesPerSec {
		t.Errorf("two GPUs: %+v, %v", two, err)
	}
	_, warnings, err = measure(t, Request{Python: python, TotalBatch: 64, Precision: "float32"}, 28, 28)
	testkit.Check(t, err)
	testkit.WantText(t, warnings[1], "32x32 images, not 28x28", "256, not 64", "not float32")

	t.Setenv("PATH", "")
	_, _, err = measure(t, Request{Network: "mine"}, 224, 224)
	testkit.WantError(t, err, `"mine"`, "no python3", "--gpu-rate", "resnet18, resnet34")
}

func TestTheReferenceFollowsTheImageSize(t *testing.T) {
	entries := []result.Demand{
		{Rate: result.Rate{ImagesPerSec: 1000}, ImageSize: [2]int{200, 200}},
		{Rate: result.Rate{ImagesPerSec: 5000}, ImageSize: [2]int{50, 50}},
	}
	for side, want := range map[int]string{
		400: "250 derived at 400 false", 200: "1000 reference at 200 false", 100: "4000 derived at 100 false",
		60: "5000 derived at 60 false", 45: "5000 reference at 50 false", 10: "5000 reference at 50 true",
	} {
		d := atSize(entries, [2]int{side, side})
		if got := fmt.Sprint(d.ImagesPerSec, " ", d.Basis, " at ", d.ImageSize[0], d.LowerBound); got != want {
			t.Errorf("side %d: %s, want %s", side, got, want)
		}
	}
	noisy := []result.Demand{
		{Rate: result.Rate{ImagesPerSec: 1000}, ImageSize: [2]int{200, 200}},
		{Rate: result.Rate{ImagesPerSec: 900}, ImageSize: [2]int{50, 50}},
	}
	if d := atSize(noisy, [2]int{199, 199}); d.ImagesPerSec != 1000 {
		t.Errorf("a slightly smaller image gives %v, where the larger one gives 1000", d.ImagesPerSec)
	}
}

func TestTheReferenceIsOfTheUsersCardIfTheTableHasIt(t *testing.T) {
	const h100, h200 = "NVIDIA H100 80GB HBM3", "NVIDIA H200"
	python := testkit.FakePython(t, "say '"+noTorch+"'")
	cards := gpu.Machine{Devices: []gpu.Device{{Name: "NVIDIA L4"}, {Name: h200}, {Name: h200}}, Visible: 2}
	for id, want := range []string{h100 + " 3979", h200 + " 4667", h100 + " 3979"} {
		d, _, err := measure(t, Request{Python: python, Machine: cards, GPUs: gpu.Choice{IDs: []int{id}}}, 224, 224)
		testkit.Check(t, err)
		if got := fmt.Sprintf("%s %.0f", d.GPU, d.ImagesPerSec); got != want || d.Source != "reference" {
			t.Errorf("GPU %d: %s from the %s, want %s", id, got, d.Source, want)
		}
	}
}

func TestEveryNetworkOfTheReferenceTableWasProbedOnBothCards(t *testing.T) {
	table, err := references()
	testkit.Check(t, err)
	cards := map[string]int{}
	for _, d := range table {
		if d.Source != "probe" || d.GPUs != 1 || d.ImagesPerSec <= 0 || !strings.HasPrefix(d.GPU, "NVIDIA H") {
			t.Errorf("%+v", d)
		}
		cards[fmt.Sprint(d.Network, d.ImageSize)]++
	}
	for network, count := range cards {
		if count != 2 {
			t.Errorf("%s has %d entries", network, count)
		}
	}
}

func TestMXNetNetworkNames(t *testing.T) {
	for _, c := range []struct {
		network string
		layers  int
		want    string
	}{
		{"", 0, ""}, {"", 18, "resnet18"}, {"resnet", 50, "resnet50"}, {"resnet", 0, "resnet50"}, {"ResNet-101", 0, "resnet101"},
		{"vgg", 19, "vgg19"}, {"inception-v3", 0, "inception_v3"}, {"alexnet", 50, "alexnet"}, {"resnet50", 50, "resnet50"}, {"vit_b_16", 0, "vit_b_16"},
	} {
		if got, err := NetworkName(c.network, c.layers); got != c.want || err != nil {
			t.Errorf("%+v gives %q, %v", c, got, err)
		}
	}
	_, err := NetworkName("resnet50", 18)
	testkit.WantError(t, err, "disagree")
}

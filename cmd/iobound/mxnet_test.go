package main

import (
	"encoding/binary"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/internal/testkit"
)

var progressLine = regexp.MustCompile(`(?m)^Batch \[(\d+)\]\tSpeed: \d+\.\d\d samples/sec$`)

func TestAnMXNetLineWorksAsTyped(t *testing.T) {
	inWorkspace(t)
	o := succeed(t, "--data-train data/train.rec --data-nthreads 4 --batch-size 8 --image-shape 3,32,32 --test-io 1 --disp-batches 3 "+
		"--lr 0.1 --num-epochs 90 --gpus 0,1,2,3 --network resnet --num-layers 50 --data-val absent.rec --trials 10 --duration 5ms")
	lines := progressLine.FindAllStringSubmatch(o.stdout, -1)
	for i, line := range lines {
		if line[1] != strconv.Itoa(3*i+2) {
			t.Fatalf("line %d is %q", i, line[0])
		}
	}
	if len(lines) < 3 || o.stderr != "iobound: ignoring flags that only concern training: --num-epochs, --lr, --data-val, --network, --num-layers, --gpus\n" {
		t.Errorf("%+v", o)
	}
	testkit.WantText(t, o.stdout, "This machine can load", "with 4 workers", "crop (centre crop, no resize), 3x32x32 float32, batch 8")
	if _, err := os.Stat(defaultOut); err == nil {
		t.Error("--test-io wrote a report unasked")
	}
}

func TestTestIOIsOnOrOffInEverySpelling(t *testing.T) {
	inWorkspace(t)
	for line, on := range map[string]bool{
		"--test-io data/pets": true, "data/pets --test-io": true, "--test-io 1 data/pets": true, "--test_io=1 data/pets": true, "run --test-io -- data/pets": true,
		"--test-io 0 data/pets": false, "data/pets --test-io=0": false, "--test-io 0 run data/pets": false, "--test-io False data/pets": false,
	} {
		o := succeed(t, tiny+"--cache warm --json --gpu-rate 1,000 --disp-batches 1 "+line)
		if (key(t, o.stdout, "verdict") == "absent") != on || progressLine.MatchString(o.stderr) != on {
			t.Errorf("%s: %+v", line, o)
		}
	}
}

func TestCropFlagsChooseTheRecipe(t *testing.T) {
	inWorkspace(t)
	const mxnet = "--data-train data/train.rec "
	for line, want := range map[string]map[string]string{
		mxnet:                      {"recipe": "crop", "flip": "false", "random_crop": "false", "mean": "[123.68 116.779 103.939]", "std": "[1 1 1]"},
		"data/train.rec":           {"recipe": "train", "flip": "true", "area": "[0.08 1]", "std": "[58.395 57.12 57.375]"},
		"--data-val data/bare.rec": {"recipe": "crop", "order": "chunk"},
		mxnet + "--recipe train":   {"recipe": "train", "flip": "true", "std": "[58.395 57.12 57.375]"},
		mxnet + "--random-crop 1 --random-mirror 1":                                               {"recipe": "crop", "flip": "true", "random_crop": "true"},
		"data/train.rec --random-mirror 0":                                                        {"recipe": "train", "flip": "false"},
		mxnet + "--min-crop-size 50 --max-crop-size 90":                                           {"recipe": "crop", "side": "[50 90]"},
		mxnet + "--random-resized-crop 1 --min-random-area 0.5 --max-random-aspect-ratio 0.25":    {"recipe": "train", "flip": "false", "area": "[0.5 1]", "aspect": "[0.75 1.25]"},
		mxnet + "--random-resized-crop --min-random-aspect-ratio 0.5 --max-random-aspect-ratio 2": {"area": "[0.08 1]", "aspect": "[0.5 2]"},
		"data/pixels.mat --image-shape 1,2,2":                                                     {"recipe": "crop", "shape": "[1 2 2]"},
	} {
		o := succeed(t, brief+"--test-io --json "+line)
		for name, value := range want {
			if got := key(t, o.stdout, "settings."+name); got != value {
				t.Errorf("%s: %s is %s, want %s", line, name, got, value)
			}
		}
		if warnings := key(t, o.stdout, "warnings"); strings.Contains(warnings, "Not applied") {
			t.Errorf("%s: %s", line, warnings)
		}
	}
}

func TestTheProbeTrainsWhatMXNetWould(t *testing.T) {
	const mxnet = "--data-train a.rec "
	const notice = " ignoring flags that only concern training: "
	for line, want := range map[string]string{
		"a.rec --network vgg16":   "vgg16  ",
		mxnet + "--network vgg16": "vgg16 float32 ",
		mxnet + "--dtype float16": " float16 ",
		mxnet + "--pretrained-model imagenet11k-resnet-152 --layer-before-fullc flatten0": "resnet152 float32" + notice + "--layer-before-fullc",
		mxnet + "--pretrained-model imagenet11k-place365ch-resnet-50":                     "resnet50 float32 ",
		mxnet + "--pretrained-model imagenet1k-resnext-101-64x4d":                         "resnext101_64x4d float32 ",
		mxnet + "--pretrained-model model/resnext-50":                                     "resnext50_32x4d float32 ",
		mxnet + "--pretrained-model imagenet1k-inception-bn":                              " float32" + notice + "--pretrained-model",
		mxnet + "--pretrained-model imagenet1k-resnet-18 --network vgg16":                 "vgg16 float32" + notice + "--pretrained-model",
	} {
		f := newRunFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
		testkit.Check(t, f.set.Parse(strings.Fields(line)))
		testkit.Check(t, f.complete(f.set.Args(), nil))
		if got := f.settings.GPU.Network + " " + f.settings.GPU.Precision + " " + f.ignoredNotice(f.set.Args()); got != want {
			t.Errorf("%s: %q, want %q", line, got, want)
		}
	}
}

func TestWhatIsNotAppliedIsNamed(t *testing.T) {
	inWorkspace(t)
	o := succeed(t, brief+"--test-io --json --data-train data/train.rec --pixels uint8 --rgb-mean 1,2,3 "+
		"--min-random-area 0.3 --brightness 0.4 --contrast 0 --max-random-scale 1 --max-crop-size -1 --pad-size 4")
	testkit.WantText(t, key(t, o.stdout, "warnings"), "not normalised: --rgb-mean.", "measured: --min-random-area, --brightness, --pad-size.")
}

func TestTheMeanReachesThePixels(t *testing.T) {
	inWorkspace(t)
	succeed(t, brief+"--test-io --order sequential --batch-size 1 --rgb-mean 10,20,30 --rgb-std 1,2,4 --dump out/batch.npy data/pixels.mat")
	dump := testkit.Read(t, "out/batch.npy")
	testkit.WantText(t, string(dump[:128]), "'<f4'", "(1, 3, 2, 3)")
	// The stored value is 100*row + 20*column + 5*channel.
	for i, want := range []float32{-10, 10, 30, 90, 110, 130, -7.5, 2.5, 12.5, 42.5, 52.5, 62.5, -5, 0, 5, 20, 25, 30} {
		if got := math.Float32frombits(binary.LittleEndian.Uint32(dump[128+4*i:])); got != want {
			t.Errorf("value %d is %v, want %v", i, got, want)
		}
	}
}

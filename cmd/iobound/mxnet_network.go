package main

import (
	"cmp"
	"path/filepath"
	"regexp"
)

// zooModel matches the names in MXNet's model zoo that have a twin in PyTorch, and the prefixes of their files.
var zooModel = regexp.MustCompile(`^(?:imagenet11?k-)?(?:place365ch-)?(?:resnet-(18|34|50|101|152)|resnext-(50|101)(?:-(64x4d))?)$`)

// applyMXNetNetwork has the probe train what MXNet's script would.
func (f *runFlags) applyMXNetNetwork() {
	g := &f.settings.GPU
	if f.mxnet.namesData() || f.set.Changed("pretrained-model") {
		g.Precision = cmp.Or(g.Precision, "float32")
	}
	g.Network = cmp.Or(g.Network, f.pretrainedNetwork())
}

// pretrainedNetwork is PyTorch's name for fine-tune.py's model. It is empty if that is not known, or another was typed.
func (f *runFlags) pretrainedNetwork() string {
	model, _ := f.set.GetString("pretrained-model") // it is a string flag
	parts := zooModel.FindStringSubmatch(filepath.Base(model))
	switch {
	case parts == nil || f.typed("network", "num-layers") != nil:
		return ""
	case parts[1] != "":
		return "resnet" + parts[1]
	}
	return "resnext" + parts[2] + "_" + cmp.Or(parts[3], "32x4d")
}

package demand

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// NetworkName turns MXNet's --network and --num-layers into a name of torchvision's or
// timm's. layers is zero if it was not given.
func NetworkName(network string, layers int) (string, error) {
	if network == "" && layers > 0 {
		network = "resnet"
	}
	depth := func(usual int) string { return strconv.Itoa(cmp.Or(layers, usual)) }
	switch network = strings.ToLower(network); network {
	case "resnet", "resnet-v1":
		return "resnet" + depth(50), nil
	case "resnext":
		return "resnext" + depth(50) + "_32x4d", nil
	case "vgg":
		return "vgg" + depth(16), nil
	case "densenet":
		return "densenet" + depth(121), nil
	case "inception-v3", "inception-v4", "inception-resnet-v2":
		return strings.ReplaceAll(network, "-", "_"), nil
	case "mobilenet":
		return "mobilenetv1_100", nil
	case "mobilenetv2":
		return "mobilenet_v2", nil
	}
	network = strings.Replace(network, "resnet-", "resnet", 1)
	if layers > 0 && strings.ContainsAny(network, "0123456789") && !strings.Contains(network, depth(0)) {
		return "", fmt.Errorf("--network %s and --num-layers %d disagree: leave --num-layers out", network, layers)
	}
	return network, nil
}

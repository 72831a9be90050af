package reports

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/iobound/iobound/bench/result"
	"github.com/iobound/iobound/internal/human"
)

func capitalised(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func networkName(name string) string {
	if depth, ok := strings.CutPrefix(name, "resnet"); ok && strings.Trim(depth, "0123456789") == "" {
		return "ResNet-" + depth
	}
	return name
}

func stageName(stage string) string {
	return map[string]string{"storage": "reading", "decode": "decoding", "transfer": "the copy to the GPU"}[stage]
}

func speedOf(r *result.Result) string {
	switch stage := r.Verdict.RunningAt; {
	case stage == "loader" && standsIn(r):
		return "that loader's speed"
	case stage == "loader":
		return "your loader's speed"
	case stage == "storage":
		return "the storage's speed"
	default:
		return "the speed of " + stageName(stage)
	}
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}

func joinWithAnd(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

func twoDigits(x float64) string {
	if x >= 9.95 {
		return human.Number(math.Round(x))
	}
	return fmt.Sprintf("%.2g", x)
}

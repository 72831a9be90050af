// Command scale shows how iobound does on data sets of ImageNet's size and ten times that, and prints Markdown tables.
// It needs FUSE, and room for 2.6 million hard links.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/iobound/iobound/loader"
)

const imageNet = 1_281_167

type setup struct {
	iobound, scratch string
	rounds           int
	photos           []loader.Sample
}

func main() {
	var s setup
	flag.StringVar(&s.iobound, "iobound", "bin/iobound", "the program to measure")
	flag.IntVar(&s.rounds, "rounds", 7, "how often to measure each figure")
	only := flag.String("only", "records,listing,overhead", "the tables to print")
	flag.Parse()
	if err := s.run(flag.Arg(0), *only); err != nil {
		log.Fatal(err)
	}
}

func (s *setup) run(photos, only string) (err error) {
	if s.photos, err = readAll(photos); err != nil {
		return err
	}
	if s.scratch, err = os.MkdirTemp("", "iobound-scale-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	tables := map[string]func() error{"records": s.records, "listing": s.listing, "overhead": s.overhead}
	for name := range strings.SplitSeq(only, ",") {
		if tables[name] == nil {
			return fmt.Errorf("there is no table %q", name)
		} else if err := tables[name](); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Println()
	}
	return nil
}

func readAll(path string) (samples []loader.Sample, err error) {
	data, err := loader.Open(context.Background(), []string{path}, loader.Options{})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	reader, err := data.NewReader()
	if err != nil {
		return nil, err
	}
	var s loader.Sample
	for reader.Select(0, data.Units()); ; samples = append(samples, s.Clone()) {
		if err := reader.Next(&s); errors.Is(err, io.EOF) {
			return samples, nil
		} else if err != nil {
			return nil, err
		}
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// against runs ours between two runs of a peer, since the machine drifts. It gives the medians of each, and of ours over the peer's.
func (s *setup) against(ours, peer func() (float64, error)) (own, peers float64, ratio string, err error) {
	before, err := peer()
	var owns, all, ratios []float64
	for round := 0; round < s.rounds && err == nil; round++ {
		value, ownErr := ours()
		after, peerErr := peer()
		owns, all, ratios = append(owns, value), append(all, after), append(ratios, 2*value/(before+after))
		before, err = after, errors.Join(ownErr, peerErr)
	}
	if err != nil {
		return 0, 0, "", err
	}
	return median(owns), median(all), fmt.Sprintf("%.2fx | %.2f to %.2f", median(ratios), slices.Min(ratios), slices.Max(ratios)), nil
}

// Command scale shows how iobound does on data sets of ImageNet's size and ten times that, and in each format, and prints
// Markdown tables. It needs FUSE, and room for 4 GB and 2.6 million hard links. Start it in the repository's top folder.
package main

import (
	"cmp"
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

// formatTables are those that "formats" stands for.
const formatTables = "rates,datasets,parquet,growth"

type setup struct {
	iobound, python, scratch string
	// rounds is that of the table that is being measured.
	rounds int
	quick  bool
	photos []loader.Sample
}

// table prints one. Those with many rows have fewer rounds.
type table struct {
	print  func() error
	rounds int
}

func main() {
	var s setup
	flag.StringVar(&s.iobound, "iobound", "bin/iobound", "the program to measure")
	flag.StringVar(&s.python, "python", "python3", "a Python with datasets, torchvision, lmdb and crc32c")
	flag.BoolVar(&s.quick, "quick", false, "measure each figure once, and on fewer records")
	rounds := flag.Int("rounds", 0, "how often to measure each figure (default 7, and fewer for formats)")
	only := flag.String("only", "records,listing,overhead,formats", "the tables to print; formats is "+formatTables)
	flag.Parse()
	if s.quick {
		*rounds = 1
	}
	if err := s.run(flag.Arg(0), *only, *rounds); err != nil {
		log.Fatal(err)
	}
}

func (s *setup) run(photos, only string, rounds int) (err error) {
	if s.photos, err = readAll(photos); err != nil {
		return err
	}
	if s.scratch, err = os.MkdirTemp("", "iobound-scale-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.scratch)
	tables := map[string]table{
		"records":  {s.records, 7},
		"listing":  {s.listing, 7},
		"overhead": {s.overhead, 7},
		"rates":    {s.rates, 3},
		"datasets": {s.datasets, 3},
		"parquet":  {s.largeParquet, 1},
		"growth":   {s.growth, 3},
	}
	for name := range strings.SplitSeq(strings.ReplaceAll(only, "formats", formatTables), ",") {
		t, ok := tables[name]
		if !ok {
			return fmt.Errorf("there is no table %q", name)
		}
		s.rounds = cmp.Or(rounds, t.rounds)
		if failure := t.print(); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		fmt.Println()
	}
	return err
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

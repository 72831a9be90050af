package main

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/iobound/iobound/internal/memory"
	"github.com/iobound/iobound/loader"
)

// dataKinds is for messages that ask for a data set.
const dataKinds = "an image folder, tar shards, Parquet, Arrow, a data.yaml, a zip archive, LMDB, TFRecord, RecordIO, a list, an imdb.mat, VOC or COCO"

var withUnit = regexp.MustCompile(`(?i)^([\d.]+(?:e\+?\d+)?) ?(?:([kmgt])(i?))?[bp]?$`)

func addDataFlags(flags *pflag.FlagSet, options *loader.Options, maxPixels *int) {
	flags.StringVar(&options.Root, "root", "", "the `DIR` with the images that a list names (default: near the list)")
	flags.StringVar(&options.Set, "set", "", "the `SPLIT`: train, val, test, all or a VOC set (default: train where there are splits)")
	flags.StringVar(&options.Column, "column", "", "the name or number of a table's `COLUMN` of images (default: detected)")
	flags.Var(choice(&options.Samples, "auto", "files"), "samples", "auto (default: an image with its mask is one sample) or files (each image by itself)")
	flags.Var(size(maxPixels, "N", "a number of pixels, such as 500M"), "max-pixels", "refuse a larger image (default 180M)")
	flags.Var(size(&options.MaxRecordBytes, "SIZE", "a size, such as 2GB"), "max-record-size", "refuse a larger file or record (default 1GiB)")
	flags.Var(size(&options.MaxInflatedBytes, "SIZE", "a size, such as 64GB"), "max-inflated-size", "the most memory for an index, and for images being decoded (default: 3/4 of what is free)")
	flags.Var(nesting(&options.MaxNesting), "max-nesting", "refuse an index that is nested deeper (default 64)")
	addObjectFlags(flags, options)
}

// limitMemory applies --max-inflated-size to the images in flight too.
func limitMemory(options loader.Options) (restore func()) {
	return memory.Limit(cmp.Or(options.MaxInflatedBytes, math.MaxInt64))
}

// size takes a number with k, M, G or T for thousands, and with Ki, Mi, Gi or Ti for powers of 1024.
func size[T int | int64](into *T, kind, want string) pflag.Value {
	return &parsed{kind: kind, store: func(text string) error {
		parts := withUnit.FindStringSubmatch(ungrouped(text))
		if parts == nil {
			return errors.New("give " + want)
		}
		value, err := strconv.ParseFloat(parts[1], 64)
		if unit := strings.ToLower(parts[2]); unit != "" {
			value *= math.Pow(map[bool]float64{false: 1000, true: 1024}[parts[3] != ""], float64(strings.Index("kmgt", unit)+1))
		}
		if *into = T(math.Round(value)); err != nil || value < 1 || value > 1<<50 {
			return errors.New("give " + want)
		}
		return nil
	}}
}

// nesting is bounded, since parsers take stack for each level.
func nesting(into *int) pflag.Value {
	const most = 10_000
	return &parsed{kind: "N", store: func(text string) (err error) {
		if *into, err = strconv.Atoi(text); err != nil || *into < 1 || *into > most {
			return errors.New("give a whole number from 1 to 10000")
		}
		return nil
	}}
}

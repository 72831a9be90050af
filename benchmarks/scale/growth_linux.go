package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/iobound/iobound/internal/human"
)

// growth times a full check of small images, in which the format's own work counts most.
func (s *setup) growth() error {
	const shardRecords = 5000
	few := 2 * shardRecords
	if s.quick {
		few = shardRecords
	}
	small, err := s.shrink(smallDifferent)
	if err != nil {
		return err
	}
	var folders [2]string
	for i, count := range []int{few, 10 * few} {
		if folders[i], err = s.write(fmt.Sprint("small", count), small, count, count/shardRecords, storedFormats...); err != nil {
			return err
		}
	}
	fmt.Printf("| `inspect --verify` | %s records | %s records | Ratio | Range |\n|---|---:|---:|---:|---:|\n", human.Number(10*few), human.Number(few))
	for _, f := range storedFormats {
		verify := func(folder string) func() (float64, error) {
			return seconds(s.iobound, "inspect", "--verify", f.in(folder))
		}
		long, short, ratio, failure := s.against(verify(folders[1]), verify(folders[0]))
		if failure != nil {
			fmt.Printf("| %s | failed | | | |\n", f.title)
			err = errors.Join(err, fmt.Errorf("%s: %w", f.title, failure))
			continue
		}
		fmt.Printf("| %s | %.2f s | %.2f s | %s |\n", f.title, long, short, ratio)
	}
	return err
}

// largeParquet runs on ten hard links to a shard of 500 MB, which it reads past the page cache.
func (s *setup) largeParquet() error {
	const shardBytes, shards = 500e6, 10
	var photoBytes int
	for _, photo := range s.photos {
		photoBytes += len(photo.Data)
	}
	count := shardBytes * len(s.photos) / photoBytes
	folder, err := s.write("large", s.photos, count, 1, parquet, parquetPages)
	if err != nil {
		return err
	}
	fmt.Println("| 5 GB, row groups of 100 MB | Readers | First batch | Peak memory |\n|---|---:|---:|---:|")
	for _, f := range []storedFormat{parquet, parquetPages} {
		links := filepath.Join(folder, f.name+"-links")
		err := os.Mkdir(links, 0o777)
		for i := 0; i < shards && err == nil; i++ {
			err = os.Link(filepath.Join(f.in(folder), "train-00000-of-00001.parquet"), filepath.Join(links, fmt.Sprint(i, ".parquet")))
		}
		if err != nil {
			return err
		}
		for _, readers := range []string{"default", "16", "64"} {
			args := []string{links, "--cache=cold", "--duration=100ms", "--trials=2"}
			if readers != "default" {
				args = append(args, "--readers="+readers)
			}
			var runs start
			for range s.rounds {
				if err := s.untilDump(&runs, func() int64 { return 0 }, args); err != nil {
					return err
				}
			}
			fmt.Printf("| %s | %s | %.2f s | %.0f MB |\n", f.title, readers, median(runs.seconds), slices.Max(runs.peakMemory)/1e6)
		}
	}
	return nil
}

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func seconds(command ...string) func() (float64, error) {
	return func() (float64, error) {
		began := time.Now()
		err := exec.Command(command[0], command[1:]...).Run()
		return time.Since(began).Seconds(), err
	}
}

func (s *setup) listing() error {
	fmt.Println("| 1,281,167 files in | `iobound inspect` | `find` | Ratio | Range |\n|---|---:|---:|---:|---:|")
	for _, classes := range []int{1000, 1} {
		root := filepath.Join(s.scratch, fmt.Sprint("tree", classes))
		if err := s.link(root, classes); err != nil {
			return err
		}
		own, find, ratio, err := s.against(seconds(s.iobound, "inspect", root), seconds("find", root))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.2f s | %.2f s | %s |\n", map[int]string{1: "one folder", 1000: "1,000 folders"}[classes], own, find, ratio)
	}
	return nil
}

// link names the files as ImageNet does.
func (s *setup) link(root string, classes int) error {
	for i := range imageNet {
		photo, folder := filepath.Join(s.scratch, fmt.Sprint("photo", i%len(s.photos))), root
		if classes > 1 {
			folder = filepath.Join(root, fmt.Sprintf("n%08d", 7919*(i%classes)))
		}
		var err error
		if i < classes {
			err = os.MkdirAll(folder, 0o777)
		}
		if i < len(s.photos) && err == nil {
			err = os.WriteFile(photo, s.photos[i].Data, 0o666)
		}
		if err == nil {
			err = os.Link(photo, filepath.Join(folder, fmt.Sprintf("n%08d_%d.JPEG", 7919*(i%1000), i/1000)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

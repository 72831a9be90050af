package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/prometheus/procfs"

	"github.com/iobound/iobound/dataset"
	"github.com/iobound/iobound/internal/human"
)

// repeated is a file of terabytes that takes no disk: one block again and again.
type repeated struct {
	fs.Inode
	block  []byte
	size   int64
	served atomic.Int64
}

func (r *repeated) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	out.Mode, out.Size = 0o444, uint64(r.size)
	return 0
}

// Open drops the file from the page cache, as it does not ask to keep it.
func (r *repeated) Open(context.Context, uint32) (fs.FileHandle, uint32, syscall.Errno) {
	return nil, 0, 0
}

func (r *repeated) Read(_ context.Context, _ fs.FileHandle, into []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	into = into[:max(0, min(int64(len(into)), r.size-offset))]
	for done := 0; done < len(into); {
		done += copy(into[done:], r.block[(offset+int64(done))%int64(len(r.block)):])
	}
	r.served.Add(int64(len(into)))
	return fuse.ReadResultData(into), 0
}

// start is what one run took.
type start struct{ seconds, bytes, peakMemory []float64 }

func (s *setup) records() error {
	one := filepath.Join(s.scratch, "one.rec")
	if _, err := dataset.PackSamples(context.Background(), s.photos, one, dataset.PackOptions{}); err != nil {
		return err
	}
	fmt.Println("| Records | Size | `.idx` | First batch | Read by then | First timed batch | Read by then | Peak memory |\n|---:|---:|---|---:|---:|---:|---:|---:|")
	for _, indexed := range []bool{true, false} {
		var seconds, memory [2]float64
		for i, count := range []int{imageNet, 10 * imageNet} {
			var err error
			if seconds[i], memory[i], err = s.startOn(one, count, indexed); err != nil {
				return err
			}
		}
		fmt.Printf("| Ten times as many | | | %.1fx | | | | %.0f bytes a record |\n", seconds[1]/seconds[0], (memory[1]-memory[0])/(9*imageNet))
	}
	return nil
}

func (s *setup) startOn(one string, count int, indexed bool) (seconds, memory float64, err error) {
	block, err := os.ReadFile(one)
	laps, index := (count+len(s.photos)-1)/len(s.photos), ""
	if index = filepath.Join(s.scratch, "all.idx"); err == nil && indexed {
		err = repeatIndex(strings.TrimSuffix(one, ".rec")+".idx", index, laps, len(block))
	}
	point := filepath.Join(s.scratch, "mount")
	if err = errors.Join(err, os.MkdirAll(point, 0o777)); err != nil {
		return 0, 0, err
	}
	root, file := &fs.Inode{}, &repeated{block: block, size: int64(laps) * int64(len(block))}
	server, err := fs.Mount(point, root, &fs.Options{
		MountOptions: fuse.MountOptions{DirectMount: true}, AttrTimeout: new(time.Hour), EntryTimeout: new(time.Hour),
		OnAdd: func(ctx context.Context) {
			root.AddChild("all.rec", root.NewPersistentInode(ctx, file, fs.StableAttr{}), false)
		},
	})
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, server.Unmount()) }()
	args := []string{point + "/all.rec", "--duration=100ms", "--trials=2"}
	if indexed {
		args = append(args, "--data-train-idx="+index)
	}
	var first, timed start
	for range s.rounds {
		if err := errors.Join(s.untilDump(&first, file.served.Load, args), s.untilLine(&timed, file.served.Load, args)); err != nil {
			return 0, 0, err
		}
	}
	fmt.Printf("| %s | %s | %s | %.2f s | %.0f MB | %.2f s | %.0f MB | %.0f MB |\n", human.Number(laps*len(s.photos)), human.Bytes(file.size), map[bool]string{true: "yes", false: "no"}[indexed],
		median(first.seconds), median(first.bytes)/1e6, median(timed.seconds), median(timed.bytes)/1e6, median(first.peakMemory)/1e6)
	return median(first.seconds), median(first.peakMemory), nil
}

func repeatIndex(from, to string, laps, blockBytes int) error {
	text, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	w, fields := bufio.NewWriter(file), strings.Fields(string(text))
	for i := range laps * len(fields) / 2 {
		offset, _ := strconv.Atoi(fields[(2*i+1)%len(fields)])
		_, _ = fmt.Fprintf(w, "%d\t%d\n", i, 2*i/len(fields)*blockBytes+offset)
	}
	return errors.Join(w.Flush(), file.Close())
}

// watch notes the time and the bytes served when seen returns, and the memory of the whole run.
func (t *start) watch(cmd *exec.Cmd, served func() int64, seen func()) error {
	began, before := time.Now(), served()
	if err := cmd.Start(); err != nil {
		return err
	}
	seen()
	t.seconds, t.bytes = append(t.seconds, time.Since(began).Seconds()), append(t.bytes, float64(served()-before))
	t.peakMemory = append(t.peakMemory, float64(peakMemory(cmd.Process.Pid)))
	return cmd.Wait()
}

// peakMemory follows a child until it ends, and returns the most bytes that it held.
// Its rusage would not do, since that starts from the memory of this process.
func peakMemory(pid int) uint64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	var peak uint64
	for {
		// A process that has ended has no memory.
		status, err := process.NewStatus()
		if err != nil || status.VmHWM == 0 {
			return peak
		}
		peak = status.VmHWM
		time.Sleep(20 * time.Millisecond)
	}
}

// untilDump waits for the first batch to be written, in a whole run with a verdict.
func (s *setup) untilDump(t *start, served func() int64, args []string) error {
	out := filepath.Join(s.scratch, "out")
	defer os.RemoveAll(out)
	return t.watch(exec.Command(s.iobound, append(args, "--gpu-rate=1", "--out="+out, "--dump="+out+"/batch.npy")...), served, func() {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
			if entries, _ := os.ReadDir(out); len(entries) > 0 {
				if stat, err := entries[0].Info(); err != nil || stat.Size() > 0 {
					return
				}
			}
		}
	})
}

// untilLine waits for the first progress line of --test-io, which follows its warm-up.
func (s *setup) untilLine(t *start, served func() int64, args []string) error {
	cmd := exec.Command(s.iobound, append(args, "--test-io", "--disp-batches=1")...)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	return t.watch(cmd, served, func() { bufio.NewScanner(output).Scan() })
}

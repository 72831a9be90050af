package main

import (
	"bufio"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/iobound/iobound/internal/testkit"
	"github.com/iobound/iobound/internal/testkit/slowfs"
)

// A verb that waited for its read would never end.
func TestCtrlCEndsEveryVerbOnAStalledRead(t *testing.T) {
	inWorkspace(t)
	data, _ := filepath.Abs("data")
	// With several readers one would open a file that another is stuck in, and the kernel lets nothing end that wait.
	const run = "DATA/pets --readers 1 --test-io --trials 1000000 --duration 1ms --batch-size 16 --disp-batches 50 --out out"
	for _, line := range []string{"inspect DATA/train.rec", "inspect --verify DATA/pets", "pack DATA/pets a.rec", "report DATA/paths.mat", run} {
		// A stalled page stays locked, so each gets a mount of its own.
		disk := &slowfs.Disk{Uncached: true}
		disk.Stalled.Store(line != run)
		interrupt(t, strings.ReplaceAll(line, "DATA", disk.Mount(t, data)), func(output *bufio.Scanner) {
			if line == run {
				output.Scan()
			}
			for disk.Stalled.Store(true); disk.Stuck.Load() == 0; {
				time.Sleep(time.Millisecond)
			}
		})
	}
	wantKeys(t, string(testkit.Read(t, "out/result.json")), map[string]string{"interrupted": "true", "pipeline.trials": "present"})
}

//go:build !linux

package calibrate

import "time"

func onMainThread() bool { return false }

func threadCPU() time.Duration { return 0 }

func newTour() (moveOn func()) { return func() {} }

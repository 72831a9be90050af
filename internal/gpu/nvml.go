package gpu

import (
	"fmt"
	"math"
	"sync"
	"unsafe"

	"github.com/prometheus/procfs"
)

const (
	maxProcesses = 1024
	// memoryVersion2 goes with a structure's size into its version field.
	memoryVersion2 = 2 << 24
	// exclusiveProcess is NVML_COMPUTEMODE_EXCLUSIVE_PROCESS.
	exclusiveProcess = 3
)

// These have the layouts of nvml.h.
type (
	nvmlMemory1 struct{ total, _, used uint64 }
	nvmlMemory2 struct {
		version           uint32
		total, _, _, used uint64
	}
	nvmlUtilisation struct{ gpu, _ uint32 }
	nvmlProcess1    struct {
		pid  uint32
		used uint64
	}
	nvmlProcess2 struct {
		nvmlProcess1
		_, _ uint32
	}
)

type nvml struct {
	init        func() int32
	errorString func(code int32) string
	count       func(*uint32) int32
	handle      func(index uint32, device *uintptr) int32
	name, uuid  func(device uintptr, buffer *byte, size uint32) int32
	memory1     func(uintptr, *nvmlMemory1) int32
	memory2     func(uintptr, *nvmlMemory2) int32
	utilisation func(uintptr, *nvmlUtilisation) int32
	processes1  func(device uintptr, count *uint32, list *nvmlProcess1) int32
	processes2  func(device uintptr, count *uint32, list *nvmlProcess2) int32
	computeMode func(device uintptr, mode *int32) int32
	maxSlices   func(card uintptr, count *uint32) int32
	slice       func(card uintptr, index uint32, slice *uintptr) int32
}

var loadNVML = sync.OnceValues(func() (*nvml, error) {
	l, err := openLibrary("libnvidia-ml.so.1")
	if err != nil {
		return nil, err
	}
	n := &nvml{}
	l.required(&n.init, "nvmlInit_v2")
	l.required(&n.errorString, "nvmlErrorString")
	l.required(&n.count, "nvmlDeviceGetCount_v2")
	l.required(&n.handle, "nvmlDeviceGetHandleByIndex_v2")
	l.required(&n.name, "nvmlDeviceGetName")
	l.required(&n.uuid, "nvmlDeviceGetUUID")
	l.required(&n.memory1, "nvmlDeviceGetMemoryInfo")
	l.required(&n.utilisation, "nvmlDeviceGetUtilizationRates")
	l.optional(&n.memory2, "nvmlDeviceGetMemoryInfo_v2")
	l.optional(&n.computeMode, "nvmlDeviceGetComputeMode")
	l.optional(&n.maxSlices, "nvmlDeviceGetMaxMigDeviceCount")
	l.optional(&n.slice, "nvmlDeviceGetMigDeviceHandleByIndex")
	if !l.optional(&n.processes2, "nvmlDeviceGetComputeRunningProcesses_v2") {
		l.required(&n.processes1, "nvmlDeviceGetComputeRunningProcesses")
	}
	if l.err != nil {
		return nil, l.err
	}
	return n, n.check(n.init())
})

func (n *nvml) check(code int32) error {
	if code != 0 {
		return fmt.Errorf("NVML says %q", n.errorString(code))
	}
	return nil
}

func (system) Installed() ([]Device, error) {
	n, err := loadNVML()
	if err != nil {
		return nil, err
	}
	return n.list()
}

func (n *nvml) list() ([]Device, error) {
	var count uint32
	if err := n.check(n.count(&count)); err != nil {
		return nil, err
	}
	var devices []Device
	for index := range count {
		var card uintptr
		if n.handle(index, &card) != 0 {
			continue // a scheduler may bar this process from some cards
		}
		for _, handle := range n.gpusOf(card) {
			devices = append(devices, n.read(int(index), handle))
		}
	}
	return devices, nil
}

// gpusOf gives a card's MIG slices or, if it has none, the card itself.
func (n *nvml) gpusOf(card uintptr) (handles []uintptr) {
	var count uint32
	if n.maxSlices == nil || n.slice == nil || n.maxSlices(card, &count) != 0 {
		return []uintptr{card}
	}
	for index := range count {
		// Slices need not have consecutive indices, and a container sees only its own.
		var handle uintptr
		if n.slice(card, index, &handle) == 0 {
			handles = append(handles, handle)
		}
	}
	if handles == nil {
		return []uintptr{card}
	}
	return handles
}

func (n *nvml) read(index int, handle uintptr) Device {
	d := Device{
		SMIID:     &index,
		Name:      readText(func(buffer *byte, size uint32) int32 { return n.name(handle, buffer, size) }),
		UUID:      readText(func(buffer *byte, size uint32) int32 { return n.uuid(handle, buffer, size) }),
		Processes: n.readProcesses(handle),
	}
	// The older call counts what the driver keeps for itself as used.
	var older nvmlMemory1
	newer := nvmlMemory2{version: uint32(unsafe.Sizeof(nvmlMemory2{})) | memoryVersion2}
	if n.memory2 != nil && n.memory2(handle, &newer) == 0 {
		d.MemoryBytes, d.UsedBytes = byteCount(newer.total), byteCount(newer.used)
	} else if n.memory1(handle, &older) == 0 {
		d.MemoryBytes, d.UsedBytes = byteCount(older.total), byteCount(older.used)
	}
	if load := (nvmlUtilisation{}); n.utilisation(handle, &load) == 0 {
		d.BusyShare = new(float64(load.gpu) / 100)
	}
	var mode int32
	d.Exclusive = n.computeMode != nil && n.computeMode(handle, &mode) == 0 && mode == exclusiveProcess
	return d
}

// byteCount is nil for the all-ones value with which NVML says "not available".
func byteCount(value uint64) *int64 {
	if value > math.MaxInt64 {
		return nil
	}
	return new(int64(value))
}

func (n *nvml) readProcesses(handle uintptr) []Process {
	count, list := uint32(maxProcesses), make([]nvmlProcess1, maxProcesses)
	if n.processes2 != nil {
		wide := make([]nvmlProcess2, maxProcesses)
		if n.processes2(handle, &count, &wide[0]) != 0 {
			return nil
		}
		for i := range list {
			list[i] = wide[i].nvmlProcess1
		}
	} else if n.processes1(handle, &count, &list[0]) != 0 {
		return nil
	}
	processes := []Process{}
	for _, entry := range list[:min(count, maxProcesses)] {
		process := Process{PID: int(entry.pid), UsedBytes: byteCount(entry.used)}
		if p, err := procfs.NewProc(process.PID); err == nil {
			process.Name, _ = p.Comm()
		}
		processes = append(processes, process)
	}
	return processes
}

package host

import "github.com/prometheus/procfs"

// unknownMemory stands in where the system does not say.
const unknownMemory = 8 << 30

// AvailableMemory is how many bytes could be allocated or cached without swapping, within
// the container's limit.
func AvailableMemory() int64 { return ReadMemory().Share(1, nil) }

// Memory is what is available to this process at one moment.
type Memory struct {
	Machine int64
	// Limits has what each control group above the process leaves, by an id that is the same in every container of a machine.
	Limits map[string]int64
}

// ReadMemory reads it anew.
func ReadMemory() Memory {
	return Memory{Machine: readMachineMemory().available, Limits: own().memoryRooms()}
}

// Share is the part of one of several processes on the machine. underLimit counts those under each limit.
func (m Memory) Share(onMachine int, underLimit map[string]int) int64 {
	share := m.Machine / int64(max(1, onMachine))
	for id, room := range m.Limits {
		share = min(share, room/int64(max(1, underLimit[id])))
	}
	return share
}

type machineMemory struct{ total, available int64 }

func readMachineMemory() machineMemory {
	unknown := machineMemory{total: unknownMemory, available: unknownMemory}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return unknown
	}
	memory, err := proc.Meminfo()
	if err != nil || memory.MemTotalBytes == nil || memory.MemAvailableBytes == nil {
		return unknown
	}
	return machineMemory{total: int64(*memory.MemTotalBytes), available: int64(*memory.MemAvailableBytes)}
}

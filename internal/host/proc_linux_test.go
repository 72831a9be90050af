package host

import (
	"os"
	"runtime"
	"testing"

	"github.com/iobound/iobound/internal/testkit"
)

func TestFactsAgreeWithProc(t *testing.T) {
	if id := string(testkit.Read(t, "/proc/sys/kernel/random/boot_id")); BootID()+"\n" != id {
		t.Errorf("the boot id is %q, want %q", BootID(), id)
	}
	if runtime.GOARCH == "amd64" {
		testkit.WantText(t, string(testkit.Read(t, "/proc/cpuinfo")), "model name\t: "+CPUModel()+"\n")
	}
	if m := readMachineMemory(); m.available < 1<<24 || m.available >= m.total {
		t.Errorf("%+v", m)
	}
	_, err := os.Stat("/proc/self/io")
	if _, known := DeviceReadBytes(); known != (err == nil) {
		t.Errorf("reads from devices are known: %v; /proc/self/io: %v", known, err)
	}
}

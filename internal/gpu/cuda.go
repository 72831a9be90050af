package gpu

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"unsafe"
)

const cudaNoDevice = 100

// cuda is the part of CUDA's driver API that lists devices, copies to them and runs a kernel.
type cuda struct {
	init        func(flags uint32) int32
	errorString func(code int32, text **byte) int32
	count       func(*int32) int32
	device      func(device *int32, ordinal int32) int32
	name        func(buffer *byte, size uint32, device int32) int32
	uuid        func(uuid *[16]byte, device int32) int32
	totalMemory func(bytes *uint64, device int32) int32
	// sliceUUID differs from uuid, which is the card's, only for a MIG slice. Drivers before CUDA 11.4 lack it.
	sliceUUID func(uuid *[16]byte, device int32) int32

	retainContext  func(context *uintptr, device int32) int32
	releaseContext func(device int32) int32
	setContext     func(context uintptr) int32
	synchronise    func() int32
	allocate       func(address *uint64, bytes uint64) int32
	free           func(address uint64) int32
	allocatePinned func(memory **byte, bytes uint64, flags uint32) int32
	freePinned     func(memory *byte) int32
	copyToDevice   func(to uint64, from *byte, bytes uint64) int32

	createContext  func(context *uintptr, flags uint32, device int32) int32
	destroyContext func(context uintptr) int32
	loadModule     func(module *uintptr, ptx string) int32
	function       func(function *uintptr, module uintptr, name string) int32
	createStream   func(stream *uintptr, flags uint32) int32
	awaitStream    func(stream uintptr) int32
	startCopy      func(to uint64, from *byte, bytes uint64, stream uintptr) int32
	copyToHost     func(to *byte, from uint64, bytes uint64) int32
	launch         func(function uintptr, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint64, stream uintptr, arguments *unsafe.Pointer, extra uintptr) int32

	// none is set if the driver works and sees no GPU.
	none bool
}

var loadCUDA = sync.OnceValues(func() (*cuda, error) {
	l, err := openLibrary("libcuda.so.1")
	if err != nil {
		return nil, err
	}
	c := &cuda{}
	l.required(&c.init, "cuInit")
	l.required(&c.errorString, "cuGetErrorString")
	l.required(&c.count, "cuDeviceGetCount")
	l.required(&c.device, "cuDeviceGet")
	l.required(&c.name, "cuDeviceGetName")
	l.required(&c.uuid, "cuDeviceGetUuid")
	l.optional(&c.sliceUUID, "cuDeviceGetUuid_v2")
	l.required(&c.totalMemory, "cuDeviceTotalMem_v2")
	l.required(&c.retainContext, "cuDevicePrimaryCtxRetain")
	l.required(&c.releaseContext, "cuDevicePrimaryCtxRelease")
	l.required(&c.setContext, "cuCtxSetCurrent")
	l.required(&c.synchronise, "cuCtxSynchronize")
	l.required(&c.allocate, "cuMemAlloc_v2")
	l.required(&c.free, "cuMemFree_v2")
	l.required(&c.allocatePinned, "cuMemHostAlloc")
	l.required(&c.freePinned, "cuMemFreeHost")
	l.required(&c.copyToDevice, "cuMemcpyHtoD_v2")
	l.required(&c.createContext, "cuCtxCreate_v2")
	l.required(&c.destroyContext, "cuCtxDestroy_v2")
	l.required(&c.loadModule, "cuModuleLoadData")
	l.required(&c.function, "cuModuleGetFunction")
	l.required(&c.createStream, "cuStreamCreate")
	l.required(&c.awaitStream, "cuStreamSynchronize")
	l.required(&c.startCopy, "cuMemcpyHtoDAsync_v2")
	l.required(&c.copyToHost, "cuMemcpyDtoH_v2")
	l.required(&c.launch, "cuLaunchKernel")
	if l.err != nil {
		return nil, l.err
	}
	code := c.init(0)
	if c.none = code == cudaNoDevice; c.none {
		return c, nil
	}
	return c, c.check(code)
})

func (c *cuda) check(code int32) error {
	if code == 0 {
		return nil
	}
	var text *byte
	if c.errorString(code, &text) != 0 || text == nil {
		return fmt.Errorf("the driver gives error %d", code)
	}
	length := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return fmt.Errorf("the driver says %q", unsafe.String(text, length))
}

func (system) Visible() ([]Device, error) {
	c, err := loadCUDA()
	if err != nil || c.none {
		return nil, err
	}
	var count int32
	if err := c.check(c.count(&count)); err != nil {
		return nil, err
	}
	devices := make([]Device, count)
	for id := range count {
		var handle int32
		if err := c.check(c.device(&handle, id)); err != nil {
			return nil, err
		}
		d := &devices[id]
		d.Name = readText(func(buffer *byte, size uint32) int32 { return c.name(buffer, size, handle) })
		d.UUID = c.readUUID(handle)
		if total := uint64(0); c.totalMemory(&total, handle) == 0 {
			d.MemoryBytes = byteCount(total)
		}
	}
	return devices, nil
}

// readUUID spells a device's UUID as NVML does. It gives "" on failure.
func (c *cuda) readUUID(device int32) string {
	spell := func(u [16]byte) string { return fmt.Sprintf("%x-%x-%x-%x-%x", u[:4], u[4:6], u[6:8], u[8:10], u[10:]) }
	var card, slice [16]byte
	if c.uuid(&card, device) != 0 {
		return ""
	}
	if c.sliceUUID != nil && c.sliceUUID(&slice, device) == 0 && slice != card {
		return migPrefix + spell(slice)
	}
	return cardPrefix + spell(card)
}

type cudaLink struct {
	cuda     *cuda
	device   int32
	context  uintptr
	target   uint64
	pinned   *byte
	pageable []byte
}

func (system) Connect(cudaID, bytes int) (Link, error) {
	c, err := loadCUDA()
	if err != nil {
		return nil, err
	}
	l := &cudaLink{cuda: c, pageable: make([]byte, bytes)}
	// Pages that were never written are all one page of zeros, which would be copied from the CPU's cache.
	for i := range l.pageable {
		l.pageable[i] = byte(i)
	}
	if err := c.check(c.device(&l.device, int32(cudaID))); err != nil {
		return nil, err
	}
	if err := c.check(c.retainContext(&l.context, l.device)); err != nil {
		return nil, err
	}
	err = l.inContext(
		func() int32 { return c.allocate(&l.target, uint64(bytes)) },
		func() int32 { return c.allocatePinned(&l.pinned, uint64(bytes), 0) })
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// inContext makes calls until one fails. CUDA keeps its current context by thread.
func (c *cuda) inContext(context uintptr, calls ...func() int32) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	code := c.setContext(context)
	defer c.setContext(0)
	for i := 0; code == 0 && i < len(calls); i++ {
		code = calls[i]()
	}
	return c.check(code)
}

func (l *cudaLink) inContext(calls ...func() int32) error {
	return l.cuda.inContext(l.context, calls...)
}

func (l *cudaLink) Copy(pinned bool) error {
	from := &l.pageable[0]
	if pinned {
		from = l.pinned
	}
	return l.inContext(func() int32 { return l.cuda.copyToDevice(l.target, from, uint64(len(l.pageable))) }, l.cuda.synchronise)
}

func (l *cudaLink) Close() error {
	var frees []func() int32
	if l.target != 0 {
		frees = append(frees, func() int32 { return l.cuda.free(l.target) })
	}
	if l.pinned != nil {
		frees = append(frees, func() int32 { return l.cuda.freePinned(l.pinned) })
	}
	return errors.Join(l.inContext(frees...), l.cuda.check(l.cuda.releaseContext(l.device)))
}

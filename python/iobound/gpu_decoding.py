"""Repeats a GPU engine's work inside the probe, where a loader that decodes on the GPU would do it.

The workload is gpuengine.Workload: the same library, files, calls and kernel as the engine's lanes.
"""

from __future__ import annotations

import base64
import ctypes
import struct
import threading
import time
from typing import Any, Callable

from iobound.protocol import RefusalError

IMAGE_WORDS = 8  # nvjpegImage_t is four pointers and four pitches
HARDWARE_BACKEND = 3
Pointer = ctypes.c_void_p


def call(function: Any, *arguments: Any) -> None:
    status = function(*arguments)
    if status != 0:
        raise RefusalError("unavailable", f"got status {status} from {function.__name__}")


def open_nvjpeg(workload: dict[str, Any]) -> tuple[Any, Pointer, int]:
    """Returns the library, its handle, and the images in a chunk for the backend that works."""
    for path in workload["libraries"]:
        try:
            library = ctypes.CDLL(path)
        except OSError:
            continue
        for backend in workload["backends"]:
            handle = Pointer()
            if library.nvjpegCreateEx(backend, None, None, workload["flags"], ctypes.byref(handle)) == 0:
                return library, handle, workload["hardware_images" if backend == HARDWARE_BACKEND else "images"]
    raise RefusalError("unavailable", "finds no libnvjpeg that works")


def make_lanes(torch: Any, workload: dict[str, Any]) -> tuple[list[Callable[[], None]], int]:
    """Returns the lanes, and the images in a chunk. A lane is a function that decodes and resizes one, and waits for it."""
    nvjpeg, handle, count = open_nvjpeg(workload)
    cuda = ctypes.CDLL("libcuda.so.1")
    module, kernel = Pointer(), Pointer()
    call(cuda.cuModuleLoadData, ctypes.byref(module), workload["ptx"].encode())
    call(cuda.cuModuleGetFunction, ctypes.byref(kernel), module, b"resize")
    device = torch.cuda.current_device()
    files = [base64.b64decode(text) for text in workload["files"]]
    chunk = [files[i % len(files)] for i in range(count)]
    data = (ctypes.c_char_p * count)(*chunk)
    lengths = (ctypes.c_size_t * count)(*map(len, chunk))

    def make_lane() -> Callable[[], None]:
        memory = [torch.empty(workload[key], dtype=torch.uint8, device="cuda") for key in ("pixel_bytes", "tensor_bytes")]
        table = bytearray(base64.b64decode(workload["table"]))
        outputs = (ctypes.c_uint64 * (IMAGE_WORDS * count))()
        for i in range(count):
            row = i * len(table) // workload["images"]
            pixels, tensor, pitch = struct.unpack_from("QQi", table, row)
            struct.pack_into("QQ", table, row, memory[0].data_ptr() + pixels, memory[1].data_ptr() + tensor)
            outputs[IMAGE_WORDS * i] = memory[0].data_ptr() + pixels
            outputs[IMAGE_WORDS * i + IMAGE_WORDS // 2] = pitch
        memory.append(torch.tensor(list(table), dtype=torch.uint8, device="cuda"))
        state = Pointer()
        stream = torch.cuda.Stream()
        done = torch.cuda.Event(blocking=True)
        call(nvjpeg.nvjpegJpegStateCreate, handle, ctypes.byref(state))
        pixel_format = ctypes.create_string_buffer(base64.b64decode(workload["format"]))

        def run() -> None:
            torch.cuda.set_device(device)
            on_stream = Pointer(stream.cuda_stream)
            rows = Pointer(memory[-1].data_ptr())
            call(nvjpeg.nvjpegDecodeBatchedInitialize, handle, state, count, 1, workload["output"])
            call(nvjpeg.nvjpegDecodeBatched, handle, state, data, lengths, outputs, on_stream)
            arguments = (Pointer * 2)(ctypes.addressof(rows), ctypes.addressof(pixel_format))
            call(cuda.cuLaunchKernel, kernel, workload["blocks"], count, 1, workload["threads"], 1, 1, 0, on_stream, arguments, None)
            done.record(stream)
            done.synchronize()

        return run

    lanes = [make_lane() for _ in range(workload["lanes"])]
    torch.cuda.synchronize()
    return lanes, count


class Decoding:
    """Runs lanes at a rate, since training would have no more decoded than it uses. It starts paused."""

    def __init__(self, lanes: list[Callable[[], None]], images: int, images_per_sec: float) -> None:
        self.lanes = lanes
        self.images = images
        self.period = images / images_per_sec
        self.threads: list[threading.Thread] = []
        self.paused = threading.Event()
        self.error: Exception | None = None
        # The lock guards when the next chunk is due, and how many were finished from since to latest.
        self.lock = threading.Lock()
        self.due = self.since = self.latest = 0.0
        self.chunks = 0
        for lane in lanes:
            lane()  # the first chunk allocates

    def resume(self) -> None:
        """Chunks that fell due in the pause are not made up for."""
        self.due = self.since = self.latest = time.perf_counter()
        self.chunks = 0
        self.paused.clear()
        self.threads = [threading.Thread(target=self.repeat, args=(lane,), daemon=True) for lane in self.lanes]
        for thread in self.threads:
            thread.start()

    def pause(self) -> None:
        self.paused.set()
        for thread in self.threads:
            thread.join()

    def repeat(self, lane: Callable[[], None]) -> None:
        try:
            while not self.paused.wait(self.claim_chunk()):
                lane()
                with self.lock:
                    self.chunks += 1
                    self.latest = time.perf_counter()
        except Exception as error:  # the probe's own thread reports it
            self.error = error

    def claim_chunk(self) -> float:
        """Takes the next chunk, and returns the seconds until it is due."""
        with self.lock:
            due = self.due
            self.due += self.period
        return max(0, due - time.perf_counter())

    def begin_trial(self) -> None:
        with self.lock:
            self.chunks = 0
            self.since = self.latest

    def trial(self) -> dict[str, float]:
        """Gives the whole chunks since begin_trial."""
        with self.lock:
            return {"images": self.chunks * self.images, "seconds": self.latest - self.since}

"""Times training steps on synthetic batches that are already on one GPU."""

from __future__ import annotations

import gc
import math
import re
import time
from typing import Any, Callable

from iobound.gpu_decoding import Decoding, make_lanes
from iobound.gpu_memory import GPUMemory
from iobound.networks import make_step
from iobound.protocol import Message, RecoveredError, RefusalError, import_torch

WARM_UP_STEPS = 5
WARM_UP_SECONDS = 0.5
# After a pause, the GPU gets this long to raise its clocks.
RAMP_UP_SECONDS = 0.1
# These steps allocate again what a pause has handed back.
REALLOCATING_STEPS = 2
MIN_TRIAL_STEPS = 2
# With less than this share of the GPU's memory free, a pause hands back PyTorch's cache.
MIN_FREE_SHARE = 0.5
# A batch can be too large for a kernel's indices, or leave cuDNN no room, before an allocation fails.
TOO_LARGE = re.compile("out of memory|ALLOC_FAILED|32-bit index|32BitIndex|integer out of range|unable to find an engine", re.IGNORECASE)


def timed(step: Callable[[], None], wait: Callable[[], None], steps: int) -> float:
    """The GPU is waited for only at the end, as in training."""
    start = time.perf_counter()
    for _ in range(steps):
        step()
    wait()
    return time.perf_counter() - start


def warm_up(step: Callable[[], None], wait: Callable[[], None]) -> float:
    """Returns the seconds that a step takes."""
    timed(step, wait, WARM_UP_STEPS)  # these compile, pick kernels and allocate
    spent = latest = timed(step, wait, WARM_UP_STEPS)
    while spent < WARM_UP_SECONDS:
        latest = timed(step, wait, WARM_UP_STEPS)
        spent += latest
    return latest / WARM_UP_STEPS


def claim_gpu(torch: Any, request: dict[str, Any]) -> dict[str, Any]:
    """Selects the GPU that was asked for, and describes it."""
    if not torch.cuda.is_available():
        raise RefusalError("unavailable", f"has PyTorch {torch.__version__}, which sees no GPU")
    visible, gpu = torch.cuda.device_count(), request["gpu"] or 0
    if request["gpu"] is None and visible > 1:
        raise RefusalError("several", "there are several GPUs", visible)
    if gpu >= visible:
        ids = ",".join(map(str, range(visible)))
        raise RefusalError("usage", f"PyTorch does not see GPU {gpu}; the most you can give is --gpus {ids}")
    torch.cuda.set_device(gpu)
    memory = GPUMemory(torch)
    used = memory.used()
    # iobound has judged what NVML saw in use. This is for where it saw nothing, or where a job has started since.
    busy = used - request["seen_bytes"] > request["busy_bytes"]
    if busy and not request["allow_busy"]:
        raise RefusalError("busy", f"GPU {gpu} holds {used / 1e9:.3g} GB of another process")
    memory.bound(request["seen_bytes"])
    torch.backends.cudnn.benchmark = True
    # Cards before Ampere only emulate bfloat16.
    precision = "bfloat16" if torch.cuda.get_device_capability()[0] >= 8 else "float16"
    return {"gpu": torch.cuda.get_device_name(), "busy": busy, "precision": precision}


class Session:
    """Trains between resume and pause, alone or beside decoding."""

    def __init__(self) -> None:
        self.torch = import_torch()
        self.on_gpu = False
        self.step: Callable[[], None] = do_nothing
        self.step_seconds = 0.0
        self.batch = 0
        self.running = False
        self.cache_released = False
        self.loaded: Decoding | None = None
        # This is the loaded workload while it runs.
        self.decoding: Decoding | None = None

    def start(self, **request: Any) -> Message:
        self.on_gpu = request["device"] == "cuda"
        facts = claim_gpu(self.torch, request) if self.on_gpu else {"gpu": "CPU", "precision": "bfloat16"}
        precision = request["precision"] or facts["precision"]
        wanted = math.ceil(request["total_batch"] / request["gpus"]) or request["default_batch"]
        self.fit_batch(request, precision, wanted)
        # A batch that the user typed is theirs to change.
        if request["total_batch"] and self.batch < wanted:
            fix = f"--batch-size {self.batch * request['gpus']}"
            raise RefusalError("usage", f"{request['network']} with {wanted} images per GPU runs out of its memory; try {fix}, which fits")
        self.pause()
        return {"ready": {**facts, "software": f"PyTorch {self.torch.__version__}", "batch": self.batch, "precision": precision}}

    def fit_batch(self, request: dict[str, Any], precision: str, wanted: int) -> None:
        """Warms up with the wanted batch, halved until it fits."""
        self.batch = wanted
        while True:
            try:
                self.step = make_step(self.torch, request, self.torch.device(request["device"]), precision, self.batch)
                self.step_seconds = warm_up(self.step, self.wait)
                return
            except RuntimeError as error:
                if not TOO_LARGE.search(str(error)):
                    raise
                if self.batch == 1:
                    message = f"{request['network']} does not fit on the GPU ({error}); try a smaller --image-shape"
                    raise RefusalError("usage", message) from error
            self.batch //= 2
            self.step = do_nothing  # the old step holds the memory
            gc.collect()
            self.torch.cuda.empty_cache()

    def load_decoding(self, workload: dict[str, Any]) -> Message:
        """Prepares a workload for resume. If that fails, training alone still works."""
        self.loaded = None
        try:
            lanes, images = make_lanes(self.torch, workload)
            decoding = Decoding(lanes, images, workload["images_per_sec"])
            timed(self.step, self.wait, 1)  # it must still fit
        except Exception as error:  # nvJPEG, the driver and PyTorch each have their own
            raise cannot_decode(error) from error
        finally:
            self.pause()
        self.loaded = decoding
        return {}

    def resume(self, decode: bool = False) -> Message:
        """Replies when the GPU is at full speed."""
        self.running = True
        if self.cache_released:
            timed(self.step, self.wait, REALLOCATING_STEPS)
            self.cache_released = False
        if decode and self.loaded and not self.decoding:
            self.decoding = self.loaded
            self.decoding.resume()
        spent = 0.0
        while spent < RAMP_UP_SECONDS or self.awaits_chunk():
            spent += timed(self.step, self.wait, 1)
        return {}

    def trial(self, seconds: float) -> Message:
        if self.decoding:
            self.decoding.begin_trial()
        steps = max(MIN_TRIAL_STEPS, round(seconds / self.step_seconds))
        spent = timed(self.step, self.wait, steps)
        while self.awaits_chunk():
            spent += timed(self.step, self.wait, 1)
            steps += 1
        self.step_seconds = spent / steps
        reply = {"trial": {"images": steps * self.batch, "seconds": spent}}
        if self.decoding:
            reply["beside"] = self.decoding.trial()
        return reply

    def pause(self) -> Message:
        self.running = False
        if self.decoding:
            self.decoding.pause()
            self.decoding = None
        if self.on_gpu:
            free, total = GPUMemory(self.torch).free_and_total()
            if free < MIN_FREE_SHARE * total:
                self.torch.cuda.empty_cache()
                self.cache_released = True
        return {}

    def work(self) -> bool:
        if self.running:
            timed(self.step, self.wait, 1)
        return self.running

    def wait(self) -> None:
        if not self.on_gpu:
            return
        if self.decoding:
            # A training loop waits for its own stream, and not for its loader's.
            self.torch.cuda.current_stream().synchronize()
        else:
            self.torch.cuda.synchronize()

    def awaits_chunk(self) -> bool:
        """Reports whether decoding runs and has yet to finish a chunk, without which it has no rate."""
        if not self.decoding:
            return False
        error = self.decoding.error
        if error:
            self.pause()
            raise cannot_decode(error) from error
        return self.decoding.chunks == 0


def cannot_decode(error: Exception) -> RecoveredError:
    if isinstance(error, RefusalError):
        return RecoveredError("unavailable", str(error))
    return RecoveredError("unavailable", f"cannot decode during training ({error})")


def do_nothing() -> None:
    pass

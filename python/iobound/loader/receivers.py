"""Turns slots of shared memory into tensors, on the CPU or on a device."""

from __future__ import annotations

import contextlib
import ctypes
import math
import queue
import threading
import weakref
from typing import Any, NamedTuple

from .child import Child, Message

# How many slots the user may hold on the CPU. A plain loop holds one batch while it asks for the next.
HELD_SLOTS = 2
# How many batches wait on a device.
BATCHES_AHEAD = 2


class Batch(NamedTuple):
    message: Message
    images: Any
    labels: Any


def slot_array(child: Child, message: Message, value_bytes: int) -> Any:
    """Has room for one image at least, since PyTorch makes no tensor from an empty buffer."""
    size = max(1, len(message["labels"])) * math.prod(child.opened["shape"]) * value_bytes
    return (ctypes.c_ubyte * size).from_buffer(child.memory, child.offset(message["slot"]))


class HostReceiver:
    """Lends the slots, which hold normalised floats, until the last tensor on each is gone. A user who keeps more gets copies."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.held: set[int] = set()

    def receive(self) -> Batch:
        import torch

        message = self.child.receive()["batch"]
        array = slot_array(self.child, message, 4)
        self.held.add(message["slot"])
        weakref.finalize(array, self.give_back, message["slot"])
        images = torch.frombuffer(array, dtype=torch.float32).view(-1, *self.child.opened["shape"])[: len(message["labels"])]
        if len(self.held) > HELD_SLOTS:
            images = images.clone()
        # Without this it would be a view, which keeps its base alive and cannot be detached in place.
        return Batch(message, images.detach(), torch.tensor(message["labels"], dtype=torch.int64, device="cpu"))

    def give_back(self, slot: int) -> None:
        self.held.discard(slot)
        self.child.free(slot)

    def close(self) -> None:
        self.child.close()


class DeviceReceiver:
    """Copies the slots, which hold uint8 pixels, to a device ahead of the step, and normalises them there."""

    def __init__(self, child: Child, device: Any, mean: list[float], std: list[float]) -> None:
        import torch

        self.child = child
        self.is_cuda = device.type == "cuda"
        # A new thread has its own current device.
        self.device = torch.device("cuda", torch.cuda.current_device()) if self.is_cuda and device.index is None else device
        self.stream = torch.cuda.Stream(self.device) if self.is_cuda else None
        self.scale = torch.tensor([1 / (255 * s) for s in std], dtype=torch.float32, device=self.device).view(-1, 1, 1)
        self.bias = torch.tensor([-m / s for m, s in zip(mean, std)], dtype=torch.float32, device=self.device).view(-1, 1, 1)
        self.copied: queue.SimpleQueue[tuple[Batch, Any] | Exception] = queue.SimpleQueue()
        self.room = threading.Semaphore(BATCHES_AHEAD)
        self.is_closed = False
        self.thread = threading.Thread(target=self.copy_all, name="iobound.Loader", daemon=True)
        self.thread.start()

    def copy_all(self) -> None:
        import torch

        try:
            if self.is_cuda:
                torch.cuda.set_device(self.device)
            with torch.cuda.stream(self.stream) if self.is_cuda else contextlib.nullcontext():
                while self.room.acquire() and not self.is_closed:
                    self.copied.put(self.copy(self.child.receive()["batch"]))
        except Exception as error:
            self.copied.put(error)

    def copy(self, message: Message) -> tuple[Batch, Any]:
        """Also gives the event at which a CUDA device has the batch."""
        import torch

        channels, height, width = self.child.opened["shape"]
        # PyTorch does not use pinned memory again until the copy from it is done.
        pixels = torch.empty((len(message["labels"]), height, width, channels), dtype=torch.uint8, device="cpu", pin_memory=self.is_cuda)
        ctypes.memmove(pixels.data_ptr(), slot_array(self.child, message, 1), pixels.numel())
        self.child.free(message["slot"])
        labels = torch.tensor(message["labels"], dtype=torch.int64, device="cpu", pin_memory=self.is_cuda)
        batch = Batch(message, pixels.to(self.device, non_blocking=self.is_cuda), labels.to(self.device, non_blocking=self.is_cuda))
        return batch, self.stream.record_event() if self.stream is not None else None

    def receive(self) -> Batch:
        import torch

        copied = self.copied.get()
        if isinstance(copied, Exception):
            raise copied
        self.room.release()
        (message, pixels, labels), arrival = copied
        if arrival is not None:
            stream = torch.cuda.current_stream(self.device)
            stream.wait_event(arrival)
            # Otherwise the copying stream could take their memory again while this one still reads it.
            pixels.record_stream(stream)
            labels.record_stream(stream)
        images = pixels.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
        return Batch(message, images.mul_(self.scale).add_(self.bias), labels)

    def close(self) -> None:
        self.is_closed = True
        self.child.close()
        # The garbage collector may call this in the thread itself.
        if self.child.is_ours() and self.thread is not threading.current_thread():
            self.room.release()
            self.thread.join(5)

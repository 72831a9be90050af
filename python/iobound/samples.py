"""Gives one worker its images: from plain files that it opens itself, or from iobound's own reader."""

from __future__ import annotations

import io
import itertools
import mmap
import os
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple

# bench/internal/job/dataloader gives these layouts, in filelist.go and server.go.
ENTRY = struct.Struct("<2q")
HEADER = struct.Struct("<6q")
OTHER_HEADER = struct.Struct("<2q")
PIXEL_MODES = ("L", "LA", "RGB", "RGBA")
MAX_FAILURES_IN_A_ROW = 1000


class DisconnectedError(Exception):
    """iobound no longer serves samples. That is no fault of one image."""


class Sample(NamedTuple):
    """Pillow's images: the network's input, and those that belong to it."""

    image: Any
    photos: Sequence[Any] = ()
    masks: Sequence[Any] = ()


class Stored(NamedTuple):
    """A sample's bytes. The width, height and channels are those of raw pixels, and each further image comes with whether it is a mask."""

    data: bytes
    width: int
    height: int
    channels: int
    others: list[tuple[bytes, bool]]


def read_cold(path: bytes) -> bytes:
    """Reads a file past the page cache or, where the file system refuses, after dropping it from there."""
    try:
        return read_uncached(path, getattr(os, "O_DIRECT", 0))
    except OSError:
        return read_uncached(path, 0)


def read_uncached(path: bytes, direct_flag: int) -> bytes:
    fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | direct_flag)
    try:
        if not direct_flag and hasattr(os, "posix_fadvise"):
            os.posix_fadvise(fd, 0, 0, os.POSIX_FADV_DONTNEED)
        pages = os.fstat(fd).st_size // mmap.PAGESIZE + 1
        # Mapped memory is aligned, as a direct read needs.
        with mmap.mmap(-1, pages * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as block:
            return block[: os.readv(fd, [block])]
    finally:
        os.close(fd)


def map_file(path: str) -> mmap.mmap:
    with open(path, "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def listed_paths(folder: str, worker: int, workers: int, batch: int) -> Iterator[bytes]:
    """Goes round a list of files for ever. Workers take turns at its batches, as they do at a sampler's."""
    entries = map_file(os.path.join(folder, "entries"))
    names = map_file(os.path.join(folder, "names"))
    count = len(entries) // ENTRY.size
    for start in itertools.count(worker * batch, workers * batch):
        # The shift with each lap keeps a worker from circling over the same few entries.
        first = start + start // count
        for entry in range(first, first + batch):
            name_start, name_end = ENTRY.unpack_from(entries, entry % count * ENTRY.size)
            yield names[name_start:name_end]


class ImageFiles:
    """Opens plain image files, as ImageFolder does."""

    def __init__(self, paths: Iterator[bytes], mode: str, cold: bool) -> None:
        self.paths = paths
        self.mode = mode
        self.cold = cold

    def open_next(self) -> Sample:
        from PIL import Image

        path = next(self.paths)
        if self.cold:
            return Sample(Image.open(io.BytesIO(read_cold(path))).convert(self.mode))
        # Without O_NONBLOCK a named pipe among the images would hang the worker.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            return Sample(Image.open(file).convert(self.mode))


class ServedSamples:
    """Asks iobound for one stored sample at a time. Nothing is read ahead, so the worker waits for storage as it would itself."""

    def __init__(self, connection: socket.socket, mode: str) -> None:
        self.connection = connection
        self.replies = connection.makefile("rb")
        self.mode = mode

    def open_next(self) -> Sample:
        from PIL import Image

        stored = self.fetch()
        if stored.width:
            image = Image.frombytes(PIXEL_MODES[stored.channels - 1], (stored.width, stored.height), stored.data)
        else:
            image = Image.open(io.BytesIO(stored.data))
        photos = [Image.open(io.BytesIO(data)).convert(self.mode) for data, is_mask in stored.others if not is_mask]
        masks = [as_mask(Image.open(io.BytesIO(data))) for data, is_mask in stored.others if is_mask]
        return Sample(image.convert(self.mode), photos, masks)

    def fetch(self) -> Stored:
        try:
            self.connection.sendall(b"\0")
            failed, length, width, height, channels, count = HEADER.unpack(self.receive(HEADER.size))
            data = self.receive(length)
            others = [self.receive_other() for _ in range(count)]
        except OSError as error:
            raise DisconnectedError(f"iobound has stopped serving samples ({error})") from error
        if failed:
            raise ValueError(data.decode(errors="replace"))
        return Stored(data, width, height, channels, others)

    def receive_other(self) -> tuple[bytes, bool]:
        length, is_mask = OTHER_HEADER.unpack(self.receive(OTHER_HEADER.size))
        return self.receive(length), bool(is_mask)

    def receive(self, length: int) -> bytes:
        data = self.replies.read(length)
        if len(data) < length:
            raise ConnectionError("the connection was closed")
        return data


def as_mask(image: Any) -> Any:
    """Decodes to a byte per pixel, with a palette. Pillow resizes such an image without blending."""
    image.load()
    return image if image.mode == "P" else image.convert("L").convert("P")


def connect(path: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(path)
    return connection


def good_images(open_next: Callable[[], Any], before_each: Callable[[], None]) -> Iterator[Any]:
    """Skips bad images, unless there seem to be no others."""
    failures = 0
    while True:
        before_each()
        try:
            image = open_next()
        except DisconnectedError:
            raise
        except Exception as error:  # Pillow's decoders raise many kinds
            failures += 1
            if failures >= MAX_FAILURES_IN_A_ROW:
                raise RuntimeError(f"Pillow could open none of {failures} images in a row: {error!r}") from None
            continue
        failures = 0
        yield image

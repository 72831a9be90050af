"""Opens the images that a manifest lists: files, RecordIO records, tar members or raw pixels, warm or cold."""

from __future__ import annotations

import io
import itertools
import mmap
import os
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, Callable

from iobound_tar import members

ENTRY = struct.Struct("<4q")
FRAME = struct.Struct("<4sI")
MAGIC = b"\x0a\x23\xd7\xce"
WHOLE_RECORD, FIRST_PART, LAST_PART = 0, 1, 3
LENGTH_BITS = 29
IMAGE_HEADER_BYTES = 24
SYNC_BYTES = 32 << 10
RECORD_READ_AHEAD, RANGE_READ_AHEAD = 16 << 10, 1 << 20
MAX_FAILURES_IN_A_ROW = 1000


def read_cold(path: bytes, offset: int, length: int) -> bytes:
    """Reads past the page cache, as loader/cold.go does. A length of -1 is the whole file."""
    for direct in (getattr(os, "O_DIRECT", 0), 0):
        try:
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK | direct)
            try:
                skip, size = offset % mmap.PAGESIZE, os.fstat(fd).st_size if length < 0 else length
                # Mapped memory is aligned, as a direct read needs.
                with mmap.mmap(-1, ((skip + size) // mmap.PAGESIZE + 1) * mmap.PAGESIZE, flags=mmap.MAP_PRIVATE) as block:
                    if not direct and hasattr(os, "posix_fadvise"):
                        os.posix_fadvise(fd, offset - skip, len(block), os.POSIX_FADV_DONTNEED)
                    return block[skip : min(skip + size, os.preadv(fd, [block], offset - skip))]
            finally:
                os.close(fd)
        except OSError:
            if not direct:
                raise
    return b""


class ColdFile(io.RawIOBase):
    """A packed file whose every read is cold. A buffer in front of it stands in for the kernel's reading ahead."""

    def __init__(self, path: bytes) -> None:
        self.path, self.at = path, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.at = offset + (self.at if whence == os.SEEK_CUR else 0)
        return self.at

    def readinto(self, buffer: Any) -> int:
        data = read_cold(self.path, self.at, len(buffer))
        buffer[: len(data)] = data
        self.at += len(data)
        return len(data)


def find_record(file: BinaryIO, start: int, end: int) -> int:
    """Returns where the first record from start on begins, or end. Records begin at multiples of 4."""
    for offset in range(start, end, SYNC_BYTES):
        file.seek(offset)
        block = file.read(min(SYNC_BYTES, end - offset) + FRAME.size)
        at = block.find(MAGIC)
        while 0 <= at <= len(block) - FRAME.size:
            if at % 4 == 0 and FRAME.unpack_from(block, at)[1] >> LENGTH_BITS <= FIRST_PART:
                return min(offset + at, end)
            at = block.find(MAGIC, at + 1)
    return end


def read_record(file: BinaryIO) -> bytes:
    """A writer cuts a record wherever the magic occurs in it, and drops that magic."""
    parts = []
    while True:
        magic, word = FRAME.unpack(file.read(FRAME.size))
        if magic != MAGIC:
            raise ValueError("a damaged record")
        kind, length = divmod(word, 1 << LENGTH_BITS)
        parts.append(file.read(length))
        file.read(-length % 4)
        if kind in (WHOLE_RECORD, LAST_PART):
            return MAGIC.join(parts)


def payloads(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    at = find_record(file, start, end)
    while at < end:
        file.seek(at)
        record = read_record(file)
        at = file.tell()
        labels = int.from_bytes(record[:4], "little")
        if payload := record[IMAGE_HEADER_BYTES + 4 * labels :]:
            yield payload


class Reader:
    """One worker's way through the manifest, whose layout manifest.go gives."""

    def __init__(self, manifest: dict[str, Any], mode: str, cold: bool) -> None:
        self.manifest, self.mode, self.cold = manifest, mode, cold
        self.entries, self.names = self.map("entries"), self.map("names")
        self.files: dict[bytes, tuple[BinaryIO, int]] = {}

    def map(self, name: str) -> mmap.mmap:
        with open(os.path.join(self.manifest["folder"], name), "rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def open_packed(self, path: bytes) -> BinaryIO:
        ahead = RANGE_READ_AHEAD if self.manifest["ranges"] else RECORD_READ_AHEAD
        return io.BufferedReader(ColdFile(path), ahead) if self.cold else open(path, "rb")

    def stored(self, entry: int) -> Iterator[Callable[[], Any]]:
        """Gives a function that opens each image of an entry, so that a bad one does not lose the rest."""
        from PIL import Image

        name_at, name_length, offset, length = ENTRY.unpack_from(self.entries, entry * ENTRY.size)
        path = self.names[name_at : name_at + name_length]
        if self.manifest["kind"] == "files" and self.cold:
            yield lambda: Image.open(io.BytesIO(read_cold(path, 0, -1)))
            return
        if self.manifest["kind"] == "files":
            # Without O_NONBLOCK a named pipe among the images would hang the worker.
            with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
                yield lambda: Image.open(file)
            return
        if self.manifest["kind"] == "tar":
            with self.open_packed(path) as shard:
                for payload in itertools.islice(members(shard, offset, length), self.manifest["limit"] or None):
                    yield lambda: Image.open(io.BytesIO(payload))  # noqa: B023 - it is called before the next is read
            return
        if path not in self.files:
            # A training job keeps them open too.
            self.files[path] = self.open_packed(path), os.path.getsize(path)
        packed, size = self.files[path]
        if self.manifest["kind"] == "records":
            for payload in payloads(packed, offset, min(offset + length, size)):
                yield lambda: Image.open(io.BytesIO(payload))  # noqa: B023 - it is called before the next is read
            return
        packed.seek(offset)
        width, height, channels = self.manifest["pixels"]
        yield lambda: Image.frombytes(["L", "LA", "RGB", "RGBA"][channels - 1], (width, height), packed.read(length))

    def images(self, worker: int, workers: int, block: int) -> Iterator[Any]:
        """Workers take turns at blocks of entries, as they do at a sampler's batches."""
        count, failures, last_error = self.manifest["entries"], 0, "no record holds an image"
        for start in itertools.count(worker * block, workers * block):
            # The shift with each lap keeps a worker from circling over the same few entries.
            for entry in range(start + start // count, start + start // count + block):
                failures += 1
                try:
                    for open_image in self.stored(entry % count):
                        try:
                            image = open_image().convert(self.mode)
                        except Exception as error:  # Pillow's decoders raise many kinds
                            last_error = repr(error)
                            continue
                        failures = 0
                        yield image
                except (OSError, ValueError, struct.error) as error:
                    last_error = repr(error)
                if failures > MAX_FAILURES_IN_A_ROW:
                    raise RuntimeError(f"Pillow could open none of {MAX_FAILURES_IN_A_ROW} images in a row: {last_error}")

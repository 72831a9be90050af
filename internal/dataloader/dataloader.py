"""Times PyTorch's DataLoader, with Pillow and torchvision's transforms, on the images of a manifest."""

from __future__ import annotations

import contextlib
import io
import itertools
import mmap
import os
import random
import resource
import struct
import time
from collections.abc import Iterator
from typing import Any, BinaryIO, Callable

from iobound_protocol import RefusalError, import_torch, send, serve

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
        if path not in self.files:
            # A training job keeps them open too.
            ahead = RANGE_READ_AHEAD if self.manifest["ranges"] else RECORD_READ_AHEAD
            self.files[path] = io.BufferedReader(ColdFile(path), ahead) if self.cold else open(path, "rb"), os.path.getsize(path)  # noqa: SIM115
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


def geometry(transforms: Any, settings: dict[str, Any]) -> list[Any]:
    """The steps of decode/plan.go, as a training script would write them."""
    recipe, (_, height, width) = settings["recipe"], settings["shape"]
    crop = transforms.RandomCrop if settings["random_crop"] else transforms.CenterCrop

    def resized(image: Any, factor: float) -> Any:
        return transforms.functional.resize(image, [max(1, round(image.height * factor)), max(1, round(image.width * factor))])

    def cover(image: Any) -> float:
        return float(max(height / image.height, width / image.width))

    if recipe == "train":
        return [transforms.RandomResizedCrop((height, width), settings["area"], settings["aspect"])]
    if recipe == "val":
        return [lambda image: resized(image, cover(image) * 256 / 224), crop((height, width))]
    if recipe == "crop" and "side" in settings:
        return [lambda image: crop(min(random.randint(*settings["side"]), *image.size))(image), transforms.Resize((height, width))]
    if recipe == "crop":
        return [lambda image: resized(image, cover(image)) if cover(image) > 1 else image, crop((height, width))]
    if recipe == "detect":
        return [lambda image: resized(image, min(600 / min(image.size), 1000 / max(image.size)))]
    return []


def make_transform(torch: Any, settings: dict[str, Any]) -> Any:
    try:
        from torchvision import transforms
    except ImportError as error:
        raise RefusalError("unavailable", f"cannot import torchvision ({error})") from error
    with contextlib.suppress(ImportError):
        from torchvision.transforms import v2

        if hasattr(v2, "ToImage"):  # before that, v2 was a preview
            transforms = v2
    steps = geometry(transforms, settings)
    if settings["flip"]:
        steps.append(transforms.RandomHorizontalFlip())
    steps.append(transforms.PILToTensor())
    if settings["pixels"] == "float32":
        to_float = (
            transforms.ToDtype(torch.float32, scale=True) if hasattr(transforms, "ToDtype") else transforms.ConvertImageDtype(torch.float32)
        )
        steps += [to_float, transforms.Normalize([m / 255 for m in settings["mean"]], [s / 255 for s in settings["std"]])]
    return transforms.Compose(steps)


def make_loader(torch: Any, request: dict[str, Any], made: Any) -> Any:
    """Each worker counts its images in made."""
    manifest, settings = request["manifest"], request["settings"]
    transform = make_transform(torch, settings)

    class Images(torch.utils.data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[tuple[Any, int]]:
            worker = torch.utils.data.get_worker_info().id
            reader = Reader(manifest, "RGB" if settings["shape"][0] == 3 else "L", settings.get("cache") == "cold")
            for image in reader.images(
                request["first_worker"] + worker, request["all_workers"], 1 if manifest["ranges"] else request["batch"]
            ):
                made[worker] += 1
                yield transform(image), 0

    pin = request["pin_for_gpu"] is not None and torch.cuda.is_available()
    if pin:
        torch.cuda.set_device(request["pin_for_gpu"])
    # Images of different sizes cannot be stacked, so they stay a list, as in detection.
    stack = not settings.get("shape_varies") or manifest["kind"] == "pixels"
    return torch.utils.data.DataLoader(
        Images(),
        batch_size=request["batch"],
        num_workers=request["workers"],
        pin_memory=pin,
        collate_fn=None if stack else lambda batch: list(zip(*batch)),
        multiprocessing_context="fork",
    )


def trials(take_round: Callable[[], int], made: Callable[[], int], length: float) -> Iterator[tuple[int, float]]:
    """Gives the images and the seconds of each trial, which ends with the round that brings it nearest to its length.

    Up to two rounds may wait in the DataLoader's queues, and a backlog that shrinks would pass for
    speed. So the clock stands at the time that the workers need to make as many images as were taken.
    """
    start, made_before, taken, clock = time.perf_counter(), made(), 0, 0.0
    while True:
        began, images, rounds = clock, 0, 0
        while rounds == 0 or (clock - began) * (1 + 0.5 / rounds) < length:
            images, rounds = images + take_round(), rounds + 1
            made_share = (made() - made_before) / (taken + images)
            if made_share >= 0.5:  # less is too little to tell the workers' pace by
                clock = (time.perf_counter() - start) / min(1, made_share)
        taken += images
        yield images, clock - began


def measure(request: dict[str, Any]) -> None:
    torch = import_torch()
    # Every tensor on its way from a worker holds a file descriptor.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    made = memoryview(mmap.mmap(-1, 8 * request["workers"])).cast("q")
    loader = make_loader(torch, request, made)
    batches = iter(loader)

    def take_round() -> int:
        """Workers deliver at about the same moment, so part of a round would mislead."""
        return sum(len(next(batches)[0]) for _ in range(request["workers"]))

    for _ in range(request["warm_up_rounds"]):
        take_round()
    import PIL

    send(ready={"software": f"PyTorch {torch.__version__}, Pillow {PIL.__version__}", "pinned": loader.pin_memory})
    for images, seconds in trials(take_round, lambda: sum(made), request["settings"]["trial_seconds"]):
        send(trial={"images": images, "seconds": seconds})


if __name__ == "__main__":
    serve(measure)

"""Times PyTorch's DataLoader, with Pillow and torchvision's transforms."""

from __future__ import annotations

import contextlib
import resource
import tempfile
import time
from collections.abc import Iterator
from typing import Any, Callable, ClassVar

from iobound import samples
from iobound.gate import POLL_SECONDS, Gate
from iobound.progress import Progress, Trials
from iobound.protocol import Message, import_torch, in_background
from iobound.recipes import import_transforms, make_transform

# The most that a pause waits for workers, which may be stuck in a read.
PATIENCE_SECONDS = 1.0


class Batch:
    """A list of tensors whose pinning stops at the gate too. Otherwise a pause would give it free time."""

    # A batch is pickled on its way from a worker, so it cannot carry the gate and the pinning thread's number.
    gate: ClassVar[Gate]
    user: ClassVar[int]

    def __init__(self, tensors: list[Any]) -> None:
        self.tensors = tensors

    def pin_memory(self) -> Batch:
        self.gate.enter(self.user)
        self.tensors = [tensor.pin_memory() for tensor in self.tensors]
        self.gate.leave(self.user)
        return self


def open_source(request: dict[str, Any], worker: int) -> Callable[[], samples.Sample]:
    """Gives the function that opens a worker's next sample."""
    manifest, settings = request["manifest"], request["settings"]
    mode = "RGB" if settings["shape"][0] == 3 else "L"
    if manifest["socket"]:
        return samples.ServedSamples(samples.connect(manifest["socket"]), mode).open_next
    paths = samples.listed_paths(manifest["file_list"], request["first_worker"] + worker, request["all_workers"], request["batch"])
    return samples.ImageFiles(paths, mode, settings.get("cache") == "cold").open_next


def make_loader(torch: Any, request: dict[str, Any], gate: Gate, progress: Progress) -> Any:
    transform = make_transform(torch, request["settings"])
    transform_mask = make_transform(torch, {**request["settings"], "pixels": "uint8"})
    # Images of different sizes cannot be stacked, so they stay a list, as in detection.
    stack = not request["settings"].get("shape_varies") or request["manifest"]["in_memory"]

    class Images(torch.utils.data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[list[Any]]:
            gate.after_fork()
            worker = torch.utils.data.get_worker_info().id
            copies = progress.batch - progress.first_batch_images(worker)
            for sample in samples.good_images(open_source(request, worker), lambda: gate.enter(worker)):
                tensors = [transform(sample.image), *map(transform, sample.photos), *map(transform_mask, sample.masks)]
                progress.images_made[worker] += 1
                yield tensors
                while copies:
                    copies -= 1
                    yield [tensor.clone() for tensor in tensors]

    def collate(rows: list[list[Any]]) -> Batch:
        tensors = []
        # A column is the first images of all samples, then their second ones, and so on.
        for at in range(max(map(len, rows))):
            column = [row[at] for row in rows if at < len(row)]
            if stack and all(tensor.shape == column[0].shape for tensor in column):
                column = [torch.utils.data.dataloader.default_collate(column)]
            tensors += column
        if stack:
            tensors.append(torch.zeros(len(rows), dtype=torch.int64))  # the labels
        gate.leave(torch.utils.data.get_worker_info().id)
        return Batch(tensors)

    pin = request["pin_for_gpu"] is not None and torch.cuda.is_available()
    if pin:
        torch.cuda.set_device(request["pin_for_gpu"])
    return torch.utils.data.DataLoader(
        Images(),
        batch_size=request["batch"],
        num_workers=request["workers"],
        pin_memory=pin,
        collate_fn=collate,
        multiprocessing_context="fork",
    )


def wait_until(condition: Callable[[], bool]) -> None:
    while not condition():
        time.sleep(POLL_SECONDS)


class Session:
    """Takes batches as fast as they come between resume and pause."""

    gate: Gate
    progress: Progress
    trials: Trials
    # The first delivery that the next trial may start from.
    first_fresh: int

    def __init__(self) -> None:
        """Does the slow imports, for which iobound launches it early."""
        self.torch = import_torch()
        import_transforms()

    def start(self, **request: Any) -> Message:
        import PIL

        # Every tensor on its way from a worker holds a file descriptor.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        # Stopped workers leave their sockets behind, so these go where iobound removes them.
        tempfile.tempdir = request["socket_folder"]
        self.progress = Progress(request["workers"], request["batch"])
        self.trials = Trials(self.progress, lambda count: wait_until(lambda: len(self.progress.deliveries) >= count))
        self.gate = Gate(request["workers"] + 1)
        Batch.gate = self.gate
        Batch.user = request["workers"]
        loader = make_loader(self.torch, request, self.gate, self.progress)
        batches = iter(loader)
        in_background(lambda: self.consume(batches))
        self.gate.open()
        wait_until(self.progress.is_warm)
        software = f"PyTorch {self.torch.__version__}, Pillow {PIL.__version__}"
        return {**self.pause(), "ready": {"software": software, "pinned": loader.pin_memory}}

    def consume(self, batches: Iterator[Batch]) -> None:
        while True:
            self.gate.wait()
            next(batches)
            self.progress.count_delivery(time.perf_counter())

    def resume(self) -> Message:
        """A batch that was pinned during the pause comes at once, so no trial starts from that one."""
        self.first_fresh = len(self.progress.deliveries) + 1
        self.gate.open()
        return {"images_read": self.images_read()}

    def trial(self, seconds: float) -> Message:
        images, took = self.trials.take(max(self.first_fresh, len(self.progress.deliveries) - 1), seconds)
        return {"trial": {"images": images, "seconds": took}, "images_read": self.images_read()}

    def pause(self) -> Message:
        self.gate.close(PATIENCE_SECONDS)
        return {"images_read": self.images_read()}

    def work(self) -> bool:
        """Other threads and processes do it all."""
        return False

    def images_read(self) -> int:
        return sum(self.progress.images_made)

"""Shows an iobound.Loader to the rest of the hook as a DataLoader: the job's own, or one that is tried as a fix."""

from __future__ import annotations

import base64
import copy
import os
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset

from . import events, process

# The attribute in which a Loader keeps its DataLoader.
DISGUISE = "_iobound_disguise"


class Batches(IterableDataset):  # type: ignore[misc]
    def __init__(self, loader: Any) -> None:
        self.loader = loader
        # The label and the spacing of the batches whose steps are reported, if any are.
        self.reported: tuple[str, int] | None = None

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[Any]:
        epoch: Iterator[Any] = self.loader._begin_epoch()
        return Reporting(epoch, *self.reported) if self.reported else epoch

    def describe(self) -> events.Message:
        loader, settings = self.loader, self.loader._feed.settings
        names = [os.fsdecode(base64.b64decode(path)) for path in settings["paths"]]
        is_whole = not (settings["split"] or settings["root"] or settings["column"])
        return {
            "dataset": "iobound.Loader",
            "samples": len(loader.dataset),
            "iterable": False,
            "epoch_batches": len(loader),
            "batch_size": loader.batch_size,
            "workers": loader.workers,
            "persistent_workers": True,
            "pin_memory": True,
            "paths": [name if "://" in name else os.path.join(loader._feed.folder, name) for name in names] if is_whole else None,
        }

    def copy(self, number: int, workers: int | None) -> Batches:
        """Gets a process of its own, and an epoch of its own, or it would read what another copy left in the page cache."""
        loader = copy.deepcopy(self.loader, {id(getattr(self.loader, DISGUISE)): None})
        loader.sampler.epoch += number << 20
        loader.sampler.counts_epochs = True
        loader._feed.settings["workers"] = workers or loader.workers
        return Batches(loader)


class Reporting:
    """A pass over a Loader that says, for some of its batches, where the threads' time went."""

    def __init__(self, epoch: Any, label: str, every: int) -> None:
        self.epoch = epoch
        self.label = label
        self.every = every

    def __iter__(self) -> Reporting:
        return self

    def __next__(self) -> Any:
        batch = next(self.epoch)
        if (self.epoch.position.batch - 1) % self.every == 0:
            seconds = self.epoch.seconds
            steps = [
                {"name": "read", "kind": "read", "wait_seconds": seconds["idle"]},
                {"name": "decode", "kind": "decode", "cpu_seconds": seconds["decoding"]},
                {"name": "crop and resize", "kind": "transform", "cpu_seconds": seconds["resizing"]},
            ]
            events.write("steps", label=self.label, images=len(batch[1]), steps=steps, cpus=process.allowed_cpus())
        return batch


def unchanged(batch: Any) -> Any:
    return batch


def disguise(batches: Batches) -> Any:
    """Has a generator of its own, so that it draws nothing from the job's."""
    return DataLoader(batches, batch_size=None, collate_fn=unchanged, generator=torch.Generator())


def iterate(loader: Any) -> Any:
    """Stands in for Loader.__iter__."""
    if getattr(loader, DISGUISE, None) is None:
        setattr(loader, DISGUISE, disguise(Batches(loader)))
    return iter(getattr(loader, DISGUISE))

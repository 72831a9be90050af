"""What the hook knows of each DataLoader that the job has made."""

from __future__ import annotations

import multiprocessing
import sys
import time
import weakref
from typing import Any

import torch
from torch.utils.data import DataLoader, IterableDataset
from torch.utils.data.dataloader import _BaseDataLoaderIter

from . import batches, events
from .pipeline import Batches


def plain_copy(loader: Any, **changes: Any) -> Any:
    """Gives a DataLoader with the same settings. A subclass's own methods are left out: some end the workers when they are collected."""
    plain = DataLoader.__new__(DataLoader)
    settings = {name: value for name, value in vars(loader).items() if not isinstance(value, _BaseDataLoaderIter)}
    vars(plain).update(settings, _iterator=None, **changes)
    return plain


def length_of(sized: Any) -> int:
    """Gives zero where it is not known."""
    try:
        return len(sized)
    except (TypeError, NotImplementedError):
        return 0


class Track:
    """One DataLoader, over all of its epochs."""

    def __init__(self, loader: Any) -> None:
        self.loader = plain_copy(loader)
        self.original = weakref.ref(loader)
        self.is_iterable = isinstance(loader.dataset, IterableDataset)
        self.is_pipeline = isinstance(loader.dataset, Batches)
        self.batch_size: int = loader.batch_size or getattr(loader.batch_sampler, "batch_size", None) or 0
        # Ultralytics and timm hide the length behind an endless sampler, and only their own classes know it.
        self.epoch_batches = 0 if self.is_iterable and not self.is_pipeline else length_of(loader)
        self.passes = self.fetches = 0
        # How often the job has trained between two of its batches, and its count of steps at the latest one.
        self.trained = 0
        self.step_at_fetch = -1
        self.pass_at_fetch = 0
        self.began = time.monotonic()

    def count_samples(self, batch: Any) -> int:
        return batches.count_samples(batch, self.batch_size)

    def describe(self) -> events.Message:
        loader, dataset = self.loader, self.loader.dataset
        context = loader.multiprocessing_context or multiprocessing
        versions = [f"PyTorch {torch.__version__}"]
        for module, name in (("torchvision", "torchvision"), ("PIL", "Pillow"), ("cv2", "OpenCV")):
            if version := getattr(sys.modules.get(module), "__version__", None):
                versions.append(f"{name} {version}")
        return {
            "dataset": type(dataset).__name__,
            "samples": length_of(dataset),
            "iterable": self.is_iterable,
            "epoch_batches": self.epoch_batches,
            "batch_size": self.batch_size,
            "workers": loader.num_workers,
            "prefetch_factor": loader.prefetch_factor or 0,
            "persistent_workers": bool(loader.persistent_workers),
            "pin_memory": bool(loader.pin_memory),
            "start_method": context.get_start_method(allow_none=True) or "",
            "software": ", ".join(versions),
            **(dataset.describe() if self.is_pipeline else {}),
        }

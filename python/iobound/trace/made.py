"""Counts the batches that each worker has made, down to the sample.

Batches are delivered in order, so one late worker holds up a round, and the next comes at once. What is made flows evenly.
"""

from __future__ import annotations

import contextlib
import functools
import mmap
import os
import struct
from collections.abc import Iterable, Iterator
from typing import Any

from torch.utils.data import IterableDataset, Subset, get_worker_info
from torch.utils.data._utils import fetch as fetchers

from . import events
from .patches import Patches

COUNT = struct.Struct("d")
FETCHES = {kind: kind.fetch for kind in (fetchers._MapDatasetFetcher, fetchers._IterableDatasetFetcher)}

# The batches of each worker, by its process id.
Counts = dict[int, float]


def path_of(pid: int) -> str:
    return os.path.join(events.FOLDER, f"made-{pid}")


@functools.cache
def counter_of(pid: int) -> memoryview[float] | None:
    try:
        with open(path_of(pid), "w+b", buffering=0) as file:
            file.write(COUNT.pack(0))
            return memoryview(mmap.mmap(file.fileno(), COUNT.size)).cast("d")
    except (OSError, ValueError):
        return None


class CountedIndices(list[Any]):
    """The indices of a batch. A sample is finished when the next is asked for."""

    def __init__(self, indices: list[Any], counter: memoryview[float]) -> None:
        super().__init__(indices)
        self.counter = counter

    def __iter__(self) -> Iterator[Any]:
        for index in super().__iter__():
            yield index
            self.counter[0] += 1 / len(self)


def loads_one_by_one(dataset: Any) -> bool:
    while type(dataset) is Subset:
        dataset = dataset.dataset
    return isinstance(dataset, IterableDataset) or not hasattr(dataset, "__getitems__")


def counted(fetcher: Any, indices: Any) -> Any:
    """Leaves alone a data set that gets all indices at once, and a loader inside a worker."""
    worker = get_worker_info()
    is_workers_own = worker is not None and worker.dataset is fetcher.dataset
    if not is_workers_own or type(indices) is not list or not fetcher.auto_collation or not loads_one_by_one(fetcher.dataset):
        return indices
    counter = counter_of(os.getpid())
    return indices if counter is None else CountedIndices(indices, counter)


def counted_fetch(fetcher: Any, indices: Any) -> Any:
    kind = next(kind for kind in FETCHES if isinstance(fetcher, kind))
    return FETCHES[kind](fetcher, counted(fetcher, indices))


def install() -> None:
    for kind in FETCHES:
        kind.fetch = counted_fetch


def suspend(patches: Patches) -> None:
    """Is for the timing of steps, which must not meet this module's calls and files. A patch of the job's own stays."""
    for kind, fetch in FETCHES.items():
        if kind.fetch is counted_fetch:
            patches.set(kind, "fetch", fetch)


def read(pids: Iterable[int]) -> Counts:
    """Is empty unless every worker counts."""
    counts = {}
    with contextlib.suppress(OSError, struct.error):
        for pid in pids:
            with open(path_of(pid), "rb") as file:
                (counts[pid],) = COUNT.unpack(file.read())
        return counts
    return {}


def between(before: Counts, after: Counts) -> float:
    """Is zero if it is not known, as when the workers were replaced."""
    return sum(after.values()) - sum(before.values()) if before.keys() == after.keys() else 0

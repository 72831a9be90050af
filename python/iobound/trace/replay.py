"""Batches that cost the job nothing: copies of some that it has had."""

from __future__ import annotations

import copy
import itertools
from typing import Any

import torch

from . import batches

# More than the fewest are kept only for having new shapes, which a detection model needs to see.
FEWEST, MOST = 3, 32
MAX_BYTES = 1 << 30
# Smaller tensors are copied for each replay.
LARGE_BYTES = 1 << 20


def clone(tensor: Any) -> Any:
    if not tensor.is_cuda and torch.cuda.is_initialized() and tensor.is_pinned():
        return tensor.clone().pin_memory()
    return tensor.clone()


class Kept:
    """A tensor that is as it was at every replay, whatever the job does to it in place."""

    def __init__(self, tensor: Any) -> None:
        self.original = clone(tensor)
        self.lent = clone(tensor) if batches.size_of(tensor) >= LARGE_BYTES else None
        self.version = self.lent._version if self.lent is not None else 0

    def lend(self) -> Any:
        if self.lent is None:
            return clone(self.original)
        if self.lent._version != self.version:
            self.lent.copy_(self.original)
            self.version = self.lent._version
        return self.lent.detach()


class KeptBatch:
    def __init__(self, batch: Any) -> None:
        tensors = {id(array): Kept(array) for array in batches.arrays(batch) if isinstance(array, torch.Tensor)}
        self.tensors = list(tensors.values())
        self.batch = copy.deepcopy(batch, {key: kept.original for key, kept in tensors.items()})
        self.shared = {id(array): array for array in batches.arrays(self.batch) if batches.size_of(array) >= LARGE_BYTES}

    def lend(self) -> Any:
        """Builds the containers anew, since jobs write into them."""
        return copy.deepcopy(self.batch, {**self.shared, **{id(kept.original): kept.lend() for kept in self.tensors}})


class Replay:
    def __init__(self) -> None:
        self.kept: list[KeptBatch] = []
        self.shapes: set[tuple[Any, ...]] = set()
        self.bytes = 0
        self.turns = itertools.count()

    def offer(self, batch: Any) -> None:
        """Keeps a copy of a batch that the job has not touched yet, if one more is of use."""
        found = list(batches.arrays(batch))
        shapes = tuple(tuple(array.shape) for array in found)
        if len(self.kept) < FEWEST or shapes not in self.shapes and len(self.kept) < MOST and self.bytes < MAX_BYTES:
            self.kept.append(KeptBatch(batch))
            self.shapes.add(shapes)
            self.bytes += 2 * sum(map(batches.size_of, found))

    def next(self) -> Any:
        return self.kept[next(self.turns) % len(self.kept)].lend()

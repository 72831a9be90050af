"""The locks that a job's workers may share. A worker that is stopped or ended while it holds one would block all others."""

from __future__ import annotations

import contextlib
import functools
import gc
from collections.abc import Iterator
from multiprocessing import queues, synchronize
from typing import Any

# A lock that is not free within this time is not one that workers take for a sample.
PATIENCE_SECONDS = 2


def instances(objects: list[Any], *kinds: type) -> list[Any]:
    """Avoids isinstance, which runs the code of lazy modules and proxies."""
    return [one for one in objects if issubclass(type(one), kinds)]


@functools.cache
def shared() -> list[Any]:
    """Leaves out the locks inside queues and events. An idle worker holds its queue's."""
    objects = gc.get_objects()
    owners = instances(objects, queues.Queue, queues.SimpleQueue, synchronize.Condition)
    inner = {id(part) for owner in owners for part in vars(owner).values()}
    return [lock for lock in instances(objects, synchronize.Lock, synchronize.RLock) if id(lock) not in inner]


@contextlib.contextmanager
def kept_from_workers() -> Iterator[None]:
    locks = shared()
    with contextlib.ExitStack() as held:
        for lock in locks.copy():
            if lock.acquire(timeout=PATIENCE_SECONDS):
                held.callback(lock.release)
            else:
                locks.remove(lock)
        yield

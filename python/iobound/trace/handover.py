"""Times how long this process takes to receive batches that its workers have finished.

Unpickling a tensor fetches its shared memory from the worker, over a new socket. That is mostly waiting, which no CPU clock shows.
"""

from __future__ import annotations

import threading
import time
from multiprocessing.reduction import ForkingPickler
from typing import Any, Callable

# For each thread, the seconds that it has spent, and since when it is at work. A pair is replaced whole, so it needs no lock.
CLOCKS: dict[int, tuple[float, float | None]] = {}


def seconds() -> float:
    """Is the time so far, in any thread: with pin_memory, the batches are received beside the training loop."""
    clocks = CLOCKS.copy().values()
    now = time.perf_counter()
    return sum(spent if since is None else spent + now - since for spent, since in clocks)


def timed(loads: Callable[..., Any]) -> Callable[..., Any]:
    def timed_loads(*args: Any, **kwargs: Any) -> Any:
        thread = threading.get_ident()
        spent, since = CLOCKS.get(thread, (0.0, None))
        if since is not None:
            return loads(*args, **kwargs)  # an outer call is being timed
        began = time.perf_counter()
        CLOCKS[thread] = (spent, began)
        try:
            return loads(*args, **kwargs)
        finally:
            CLOCKS[thread] = (spent + time.perf_counter() - began, None)

    return timed_loads


class Wait:
    """Begins when the job asks for a batch."""

    def __init__(self) -> None:
        self.began = time.perf_counter()
        self.received_before = seconds()

    def end(self) -> tuple[float, float]:
        """Gives its length, and how much of that went on hand-overs."""
        received = seconds() - self.received_before
        length = time.perf_counter() - self.began
        return length, min(max(received, 0), length)


def install() -> None:
    ForkingPickler.loads = staticmethod(timed(ForkingPickler.loads))

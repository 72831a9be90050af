"""Waits for the loader that the job trains on, and then hands the job to a driver."""

from __future__ import annotations

import sys
import time
from typing import Any, Callable

import torch

from . import events, protection
from .driver import Driver
from .listener import STEPS, Listener
from .loaders import Track

# A loop without training steps may only be computing the data's mean. It is taken for the job's work after this many passes or seconds.
UNTRAINED_PASSES = 3
UNTRAINED_SECONDS = {"measure": 30, "loader": 10}


class Finder(Listener):
    def __init__(self) -> None:
        self.driver: Driver | None = None
        self.protected = False
        # The loader that has given most batches, and the place of each in its epoch.
        self.busiest: Track | None = None
        self.positions: dict[Track, int] = {}
        protection.gather_leftovers()

    def begin_pass(self, track: Track, make_iterator: Callable[[], Any]) -> Any:
        self.positions[track] = 0
        if self.driver is not None:
            track.passes += 1
            return self.driver.begin_pass(track, make_iterator)
        return super().begin_pass(track, make_iterator)

    def fetch(self, track: Track, iterator: Any, next_batch: Callable[[], Any]) -> Any:
        self.note_fetch(track)
        if self.driver is None and self.is_main(track) and self.protect():
            self.driver = Driver(track, iterator, self.positions[track])
        if self.driver is not None:
            return self.driver.fetch(track, iterator, next_batch)
        batch = next_batch()
        self.positions[track] += 1
        if torch.is_grad_enabled() and (self.busiest is None or track.fetches > self.busiest.fetches):
            self.busiest = track
        return batch

    def is_main(self, track: Track) -> bool:
        if STEPS.count():
            return track.trained >= 2
        is_long = track.passes >= UNTRAINED_PASSES or time.monotonic() - track.began > UNTRAINED_SECONDS[events.MODE]
        return is_long and track.fetches > 2 and self.positions[track] > 0 and torch.is_grad_enabled()

    def first_step(self) -> None:
        """From here on, what the job would save comes from a run that is not a real one."""
        if self.latest is not None:
            self.has_trained = True
            self.protect()

    def protect(self) -> bool:
        """Reports whether the job may be driven."""
        if not self.protected:
            try:
                protection.protect()
                self.protected = True
            except Exception:
                events.write_fault()
        return self.protected

    def at_exit(self) -> None:
        """Keeps the process alive, as its loader can still be timed."""
        if self.driver is None and events.MODE == "loader" and self.busiest is not None and not failure() and self.protect():
            self.driver = Driver(self.busiest, None, 0)
        if self.driver is not None:
            self.driver.hold(failure())

    def after_fork(self) -> None:
        if self.driver is not None:
            self.driver.connection.close()


def failure() -> str:
    """Gives the exception that is ending the process, if any."""
    error = getattr(sys, "last_value", None) or sys.exc_info()[1]
    if isinstance(error, SystemExit):
        error = error.__context__ if error.code else None
    return f"{type(error).__name__}: {error}" if error is not None else ""

"""What watching a job and measuring it have in common: telling training from other loops."""

from __future__ import annotations

import threading
from typing import Any, Callable

from .loaders import Track


class Inside(threading.local):
    """Marks the hook's own use of PyTorch, and a loader inside another. Neither is the job's."""

    active = False

    def __enter__(self) -> None:
        self.active = True

    def __exit__(self, *_: Any) -> None:
        self.active = False


class Steps:
    """Counts training steps. Unlike batches, they are the same on every rank."""

    backward_passes = optimizer_steps = 0

    def count(self) -> int:
        return self.backward_passes or self.optimizer_steps


INSIDE = Inside()
STEPS = Steps()


class Listener:
    has_trained = False
    latest: Track | None = None

    def begin_pass(self, track: Track, make_iterator: Callable[[], Any]) -> Any:
        track.passes += 1
        return make_iterator()

    def fetch(self, track: Track, iterator: Any, next_batch: Callable[[], Any]) -> Any:
        raise NotImplementedError

    def first_step(self) -> None:
        self.has_trained = True

    def at_exit(self) -> None:
        pass

    def after_fork(self) -> None:
        pass

    def note_fetch(self, track: Track) -> None:
        """Counts a loader as trained on if a step fell between two of its batches. Those between two validations do not."""
        step = STEPS.count()
        unbroken = track.pass_at_fetch == track.passes or self.latest is track
        if track.fetches and unbroken and step > track.step_at_fetch:
            track.trained += 1
        track.fetches += 1
        track.step_at_fetch = step
        track.pass_at_fetch = track.passes
        self.latest = track

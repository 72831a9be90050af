"""Times a stretch of the job's steps."""

from __future__ import annotations

import time
from typing import Callable

from . import handover, made, process
from .events import Message

MAX_TIMELINE = 200


class Window:
    """Runs from the delivery of one batch to that of another. The GPUs are waited for only at its two ends."""

    def __init__(self, first_step: int, last_step: int, count_made: Callable[[], made.Counts]) -> None:
        self.first_step = first_step
        self.last_step = last_step
        self.count_made = count_made
        self.made_before: made.Counts = {}
        self.delivered: float | None = None
        self.in_hand = 0
        self.images = self.steps = 0
        # For each batch, the job's work on it, and then its wait for the next. The work is None if a validation fell into it.
        self.works: list[float | None] = []
        self.waits: list[float] = []
        self.handover_seconds = 0.0

    def is_timing(self) -> bool:
        return self.delivered is not None

    def deliver(self, wait: handover.Wait, images: int, step: int, interrupted: bool) -> bool:
        """Notes a batch that the job has waited for, and reports whether the window is over."""
        waited, handed_over = wait.end()
        if self.delivered is None:
            if step >= self.first_step:
                process.synchronise()
                self.made_before = self.count_made()
                self.delivered = time.perf_counter()
                self.in_hand = images
                self.first_step = step
            return False
        is_over = step >= self.last_step
        if is_over:
            process.synchronise()
        finished = time.perf_counter()
        self.works.append(None if interrupted else finished - self.delivered - waited)
        self.waits.append(waited)
        self.handover_seconds += handed_over
        self.images += self.in_hand
        self.in_hand = images
        self.delivered = finished
        self.steps = step - self.first_step
        return is_over

    def summary(self) -> Message:
        """A step that was interrupted counts as an average one. If all were, there is no time."""
        known = [work for work in self.works if work is not None]
        usual = sum(known) / max(1, len(known))
        works = [usual if work is None else work for work in self.works]
        return {
            "images": self.images,
            "batches": len(works),
            "made_batches": made.between(self.made_before, self.count_made()),
            "steps": self.steps,
            "seconds": sum(works) + sum(self.waits) if known else 0,
            "wait_seconds": sum(self.waits),
            "handover_seconds": self.handover_seconds,
            "timeline": [{"work_seconds": work, "wait_seconds": wait} for work, wait in zip(works[:MAX_TIMELINE], self.waits)],
        }

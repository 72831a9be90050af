"""Only watches: notes how long the job works and waits, and changes nothing that it computes."""

from __future__ import annotations

import os
import time
from typing import Any, Callable

from . import batches, events, handover, process
from .listener import Listener
from .loaders import Track
from .patches import Patches
from .worker import SetUp

# One worker times one batch in this many, and only in epochs 1, 2, 4, 8 and so on.
TIMED_EVERY = 64
# A span is written once it is this share of the time so far, so that a long job's log stays short.
SPAN_SHARE = 0.005
MIN_SPAN_SECONDS, MAX_SPAN_SECONDS = 0.1, 30
MAX_LOADERS = 2


class FirstWorkerOnly(SetUp):
    """The others only say which CPUs they may run on, as each may have its own."""

    def __call__(self, worker: int) -> None:
        if worker == 0:
            super().__call__(worker)
        elif self.users_own is not None:
            self.users_own(worker)
        events.write("cpus", label=self.options["label"], cpus=process.allowed_cpus())


class Tally:
    """One loader's steps that have not been written yet."""

    def __init__(self, track: Track, label: str) -> None:
        self.track = track
        self.label = label
        self.described = False
        self.epoch = self.in_epoch = 0
        self.delivered: float | None = None
        self.in_hand = 0
        self.usual_work = 0.0
        self.sample: events.Message = {}
        self.clear()

    def clear(self) -> None:
        self.images = self.batches = 0
        self.work = self.wait = self.handover = 0.0
        self.span_began = time.monotonic()

    def end_step(self, now: float, interrupted: bool) -> None:
        """A step with a validation in it counts as a usual one."""
        if self.delivered is None:
            return
        work = self.usual_work if interrupted else now - self.delivered
        self.usual_work += (work - self.usual_work) / 4 if self.usual_work else work
        self.work += work
        self.images += self.in_hand
        self.batches += 1
        self.delivered = None
        span = min(max((time.monotonic() - self.track.began) * SPAN_SHARE, MIN_SPAN_SECONDS), MAX_SPAN_SECONDS)
        self.in_epoch += 1
        if self.in_epoch == self.track.epoch_batches:
            self.end_epoch()
        elif self.work + self.wait >= span:
            self.flush()

    def end_epoch(self) -> None:
        self.flush()
        self.epoch += bool(self.in_epoch)
        self.in_epoch = 0

    def flush(self) -> None:
        if not self.batches:
            return
        if not self.described and (self.track.trained or self.epoch):
            self.described = True
            hello = {**process.describe(), **self.track.describe(), **self.sample}
            events.write("hello", label=self.label, process=str(os.getpid()), began=self.track.began, hello=hello)
        times = {"work_seconds": self.work, "wait_seconds": self.wait, "handover_seconds": self.handover}
        span = {"images": self.images, "batches": self.batches, **times}
        events.write("span", label=self.label, epoch=self.epoch, trained=self.track.trained > 0, began=self.span_began, **span)
        self.clear()


class Observer(Listener):
    def __init__(self) -> None:
        # Only the latest loaders are kept, as a job may build one for each epoch.
        self.tallies: dict[Track, Tally] = {}
        self.made = 0
        self.broken = False
        # The profilers of loaders without workers.
        self.set_ups: dict[Track, SetUp] = {}

    def safely(self, note: Callable[..., None], *args: Any) -> None:
        if self.broken:
            return
        try:
            note(*args)
        except Exception:
            self.broken = True
            events.write_fault()

    def tally_of(self, track: Track) -> Tally:
        if track not in self.tallies:
            self.made += 1
            self.tallies[track] = Tally(track, f"{os.getpid()}-{self.made}")
            for old in list(self.tallies)[:-MAX_LOADERS]:
                if old.original() is None:
                    self.tallies.pop(old).end_epoch()
                    self.set_ups.pop(old, None)
        return self.tallies[track]

    def begin_pass(self, track: Track, make_iterator: Callable[[], Any]) -> Any:
        patches = Patches()
        self.safely(self.prepare_pass, track, patches)
        wait = handover.Wait()
        try:
            return super().begin_pass(track, make_iterator)
        finally:
            patches.undo()
            self.safely(self.add_wait, track, wait)

    def prepare_pass(self, track: Track, patches: Patches) -> None:
        tally, loader = self.tally_of(track), track.original()
        tally.end_step(time.perf_counter(), interrupted=True)
        tally.end_epoch()
        options = {"batch_size": track.batch_size, "label": tally.label, "every": TIMED_EVERY}
        is_power_of_two = track.passes & (track.passes + 1) == 0
        if track.is_pipeline:
            track.loader.dataset.reported = (tally.label, TIMED_EVERY)
        elif not track.loader.num_workers:
            self.set_ups.setdefault(track, SetUp(None, "profile", options))
        elif is_power_of_two and loader is not None:
            patches.set(loader, "worker_init_fn", FirstWorkerOnly(loader.worker_init_fn, "profile", options))

    def fetch(self, track: Track, iterator: Any, next_batch: Callable[[], Any]) -> Any:
        wait = handover.Wait()
        self.safely(self.before_fetch, track, wait.began)
        try:
            batch = next_batch()
        finally:
            self.safely(self.add_wait, track, wait)
        self.safely(self.after_fetch, track, batch)
        return batch

    def before_fetch(self, track: Track, asked: float) -> None:
        interrupted = self.latest is not track and self.latest is not None and not self.latest.trained
        self.note_fetch(track)
        self.tally_of(track).end_step(asked, interrupted)
        if track in self.set_ups:
            self.set_ups[track].apply(track.loader.dataset)

    def add_wait(self, track: Track, wait: handover.Wait) -> None:
        tally = self.tally_of(track)
        waited, handed_over = wait.end()
        tally.wait += waited
        tally.handover += handed_over
        if track in self.set_ups:
            self.set_ups[track].undo()

    def after_fetch(self, track: Track, batch: Any) -> None:
        tally = self.tally_of(track)
        tally.in_hand = track.count_samples(batch)
        tally.sample = tally.sample or {**batches.describe(batch), "batch_images": tally.in_hand}
        tally.delivered = time.perf_counter()

    def at_exit(self) -> None:
        for tally in self.tallies.values():
            self.safely(tally.end_step, time.perf_counter(), True)
            self.safely(tally.end_epoch)

"""A loader that never runs out, and that uses no CPU time while another is timed."""

from __future__ import annotations

import contextlib
import itertools
import os
import signal
import time
from collections.abc import Iterator
from typing import Any

from torch.utils.data import _utils

from . import locks, made
from .loaders import length_of, plain_copy
from .patches import Patches
from .pipeline import Batches
from .worker import SetUp

# A round that takes less than this share of the first batch's time may have lain ready.
READY_SHARE = 0.1
# Workers that are still ahead after this many backlogs are faster than this process, and stay ahead.
MOST_BACKLOGS = 3
# One is enough if the workers count what they make. What is left then is too little to fill half of a trial, which goes by their counts.
COUNTED_BACKLOGS = 1
# A batch that is finished is in a queue within this time.
HANDOVER_SECONDS = 0.005
# A worker that is told to end gets this long, which is too short to finish a batch that nobody wants.
ENDING_SECONDS = 0.02


class LateStart:
    """A sampler whose first epoch starts part of the way through.

    A sampler with a fixed seed gives every copy of a loader the same order, and one would read what another left in the page cache.
    """

    def __init__(self, sampler: Any, skipped: int) -> None:
        self.sampler = sampler
        self.skipped = skipped

    def __iter__(self) -> Iterator[Any]:
        skipped, self.skipped = self.skipped, 0
        yield from itertools.islice(self.sampler, skipped, None)

    def __len__(self) -> int:
        return len(self.sampler)


class Source:
    def __init__(self, loader: Any, iterator: Any = None, position: int = 0) -> None:
        self.loader = loader
        self.iterator = iterator
        self.position = position
        # It is zero until it is known.
        self.epoch_batches = 0 if loader._dataset_kind else length_of(loader._index_sampler)
        # Without workers, the changes to them are made in this process.
        self.set_up = loader.worker_init_fn if isinstance(loader.worker_init_fn, SetUp) and not loader.num_workers else None
        self.frozen = iterator is None

    @classmethod
    def copy_of(cls, loader: Any, start: float, **changes: Any) -> Source:
        """Begins at a share of the epoch."""
        source = cls(plain_copy(loader, **changes))
        source.position = int(start * source.epoch_batches)
        if source.position:
            name = "batch_sampler" if loader._auto_collation else "sampler"
            vars(source.loader)[name] = LateStart(loader._index_sampler, source.position)
        return source

    def next(self) -> Any:
        self.thaw()
        if self.iterator is None:
            self.iterator = self.loader._get_iterator()
        try:
            batch = next(self.iterator)
        except StopIteration:
            self.turn()
            batch = next(self.iterator)
        self.position += 1
        return batch

    def turn(self) -> None:
        """Starts the next epoch as the job would, so that it costs the same."""
        self.epoch_batches = self.position
        self.position = 0
        if self.loader.persistent_workers and self.loader.num_workers:
            self.iterator._reset(self.loader)
        else:
            self.iterator = self.loader._get_iterator()

    def skip(self, count: int) -> None:
        for _ in range(count):
            self.next()

    def make_room(self, batches: int) -> None:
        """Passes the epoch's turn now, if it is within some batches. The workers run dry before it, which flatters the last ones."""
        if self.turns_within(batches + self.backlog()):
            self.skip(self.epoch_batches - self.position + self.round())

    def turns_within(self, batches: int) -> bool:
        return 0 < self.epoch_batches < self.position + batches

    def round(self) -> int:
        """Is how many batches it takes for each worker to give one."""
        return max(1, int(self.loader.num_workers))

    def time_round(self, first_batch_seconds: float) -> float:
        """Goes past batches that lay ready. They say nothing of the pace, and a trial planned from them would be far too long."""
        seconds = 0.0
        for _ in range(self.backlog() // self.round() + 1):
            began = time.perf_counter()
            self.skip(self.round())
            seconds = max(seconds, time.perf_counter() - began)
            if seconds > READY_SHARE * first_batch_seconds or self.turns_within(self.round()):
                break
        return seconds

    def catch_up(self) -> None:
        """Takes what the workers made while this process was busy warming up. A backlog that shrinks would pass for speed."""
        backlogs = COUNTED_BACKLOGS if self.count_made() else MOST_BACKLOGS
        for _ in range(backlogs * self.backlog()):
            if self.turns_within(1) or not self.has_ready():
                return
            self.next()

    def has_ready(self) -> bool:
        """Looks at the queues, since a wait for a batch may only be a wait for its pinning."""
        self.thaw()
        iterator = self.iterator
        queues = (iterator._worker_result_queue, iterator._data_queue)
        came_early = len(iterator._task_info.get(iterator._rcvd_idx, ())) > 1
        if came_early or not all(queue.empty() for queue in queues):
            return True
        time.sleep(HANDOVER_SECONDS)
        return not all(queue.empty() for queue in queues)

    def backlog(self) -> int:
        """Is how many batches the workers can be ahead."""
        return int(self.loader.num_workers * (self.loader.prefetch_factor or 0))

    def workers(self) -> list[Any]:
        return [worker for worker in getattr(self.iterator, "_workers", ()) if worker.is_alive()]

    def count_made(self) -> made.Counts:
        return made.read(worker.pid for worker in self.workers())

    def signal(self, number: int) -> None:
        for worker in self.workers():
            with contextlib.suppress(ProcessLookupError):
                os.kill(worker.pid, number)

    def freeze(self) -> None:
        """Stops the workers where they are, so that their queues neither fill nor drain."""
        if not self.frozen:
            self.frozen = True
            with locks.kept_from_workers():
                self.signal(signal.SIGSTOP)
            if self.set_up is not None:
                self.set_up.undo()

    def thaw(self) -> None:
        if self.frozen:
            self.frozen = False
            self.signal(signal.SIGCONT)
            if self.set_up is not None:
                self.set_up.apply(self.loader.dataset)

    def close(self) -> None:
        if self.workers():
            # Workers that end with batches in hand may abort, which PyTorch would raise in this process.
            if self.iterator._worker_pids_set:
                _utils.signal_handling._remove_worker_pids(id(self.iterator))
                self.iterator._worker_pids_set = False
            self.thaw()
            self.end_workers()
        # The workers are forgotten first, since one that is stopped on its way out would never end.
        self.iterator = None
        self.freeze()

    def end_workers(self) -> None:
        """PyTorch waits for each worker, and then terminates it."""
        patches = Patches()
        patches.set(_utils, "MP_STATUS_CHECK_INTERVAL", ENDING_SECONDS)
        try:
            with locks.kept_from_workers():
                self.iterator._shutdown_workers()
        finally:
            patches.undo()


class PipelineSource(Source):
    """An iobound.Loader in its disguise. Its one process stands for the workers, and its epochs turn at no cost."""

    def __init__(self, loader: Any, iterator: Any = None, position: int = 0) -> None:
        super().__init__(loader, iterator, position)
        self.feed = loader.dataset.loader._feed
        self.epoch_batches = len(loader)
        # The process runs from the moment that the Loader is made.
        self.frozen = False

    def turns_within(self, batches: int) -> bool:
        return False

    def catch_up(self) -> None:
        self.skip(self.backlog())

    def backlog(self) -> int:
        return int(self.feed.start().opened["slots"]) + 2

    def workers(self) -> list[Any]:
        return [self.feed.child.process] if self.feed.child is not None else []

    def close(self) -> None:
        self.feed.close()
        self.iterator = None


def source_of(loader: Any, iterator: Any = None, position: int = 0) -> Source:
    return (PipelineSource if isinstance(loader.dataset, Batches) else Source)(loader, iterator, position)

"""Counts a DataLoader's images, so that a trial may be shorter than the time that a worker needs for a batch."""

from __future__ import annotations

from typing import NamedTuple

from iobound.gate import shared_integers


class Snapshot(NamedTuple):
    made: int
    taken: int
    # How often the consumer has had to wait for a worker, and whether it waits now.
    waits: int
    waiting: bool


class Progress:
    """Each worker writes its own counts, and the consumer the rest."""

    def __init__(self, workers: int, batch: int) -> None:
        self.workers = workers
        self.batch = batch
        self.images_made = shared_integers(workers)
        self.batches_made = shared_integers(workers)
        self.batches_taken = 0
        self.waits = 0

    def first_batch_images(self, worker: int) -> int:
        """Gives how many images of its first batch a worker makes. The rest are copies.

        This spreads the workers evenly over a round. In step, they would all decode and then all
        collate, and a short trial would see only one of the two.
        """
        return max(1, self.batch * (worker + 1) // self.workers)

    def is_warm(self) -> bool:
        """Reports whether one batch of every worker has come through."""
        return self.batches_taken >= self.workers

    def next_is_made(self) -> bool:
        """The DataLoader delivers its workers' batches strictly in turn."""
        rounds, worker = divmod(self.batches_taken, self.workers)
        return self.batches_made[worker] > rounds

    def count_taken(self) -> None:
        self.batches_taken += 1
        if not self.next_is_made():
            self.waits += 1

    def snapshot(self) -> Snapshot:
        return Snapshot(sum(self.images_made), self.batches_taken * self.batch, self.waits, not self.next_is_made())

    def images_between(self, before: Snapshot, after: Snapshot) -> int:
        """Counts at the slower end of the queues, so that neither filling nor emptying them passes for speed."""
        made = after.made - before.made
        taken = after.taken - before.taken
        if before.waiting or after.waits > before.waits:
            return made
        # The consumer takes whole batches, so it may lead by one without emptying the queues.
        return taken if taken <= made + self.batch else made

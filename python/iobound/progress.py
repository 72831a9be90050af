"""Counts what a DataLoader's workers make and what its consumer takes, and turns that into trials."""

from __future__ import annotations

from typing import Callable, NamedTuple

from iobound.gate import shared_integers

# The first round is a short one. By the end of the second, the buffers for pinning have been allocated.
WARM_UP_ROUNDS = 2
# Workers that made less than this share of what was taken have not shown their pace yet.
LEAST_MADE_SHARE = 0.5


class Delivery(NamedTuple):
    """The moment at which the consumer got a batch, and the images that the workers had made by then."""

    seconds: float
    made: int


class Progress:
    """Each worker writes its own count, and the consumer the rest."""

    def __init__(self, workers: int, batch: int) -> None:
        self.workers = workers
        self.batch = batch
        self.images_made = shared_integers(workers)
        self.deliveries: list[Delivery] = []

    def first_batch_images(self, worker: int) -> int:
        """Gives how many images of its first batch a worker makes. The rest are copies.

        This spreads the workers evenly over a round, so that a trial need not wait long for the delivery that it starts from.
        """
        return max(1, self.batch * (worker + 1) // self.workers)

    def is_warm(self) -> bool:
        return len(self.deliveries) >= WARM_UP_ROUNDS * self.workers

    def count_delivery(self, seconds: float) -> None:
        self.deliveries.append(Delivery(seconds, sum(self.images_made)))


class Trials:
    """Times whole rounds, in which every worker gives one batch. A part of a round would mislead.

    Up to two rounds may wait in the DataLoader's queues, and a backlog that shrinks would pass for speed.
    So the clock stands at the time that the workers need to make as many images as were taken, over all trials.
    """

    def __init__(self, progress: Progress, await_deliveries: Callable[[int], None]) -> None:
        self.progress = progress
        self.await_deliveries = await_deliveries
        self.taken = self.made = 0
        self.elapsed = self.clock = 0.0

    def take(self, first: int, length: float) -> tuple[int, float]:
        """Gives the images and the seconds from a delivery to the round that brings the trial nearest to its length."""
        workers, began = self.progress.workers, self.clock
        rounds = 0
        while rounds == 0 or (self.clock - began) * (1 + 0.5 / rounds) < length:
            self.add_round(first + rounds * workers)
            rounds += 1
        return rounds * workers * self.progress.batch, self.clock - began

    def add_round(self, first: int) -> None:
        last = first + self.progress.workers
        self.await_deliveries(last + 1)
        before, after = self.progress.deliveries[first], self.progress.deliveries[last]
        self.taken += self.progress.workers * self.progress.batch
        self.made += after.made - before.made
        self.elapsed += after.seconds - before.seconds
        made_share = self.made / self.taken
        if made_share >= LEAST_MADE_SHARE:
            self.clock = self.elapsed / min(1, made_share)

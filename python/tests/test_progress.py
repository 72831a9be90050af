"""Runs a DataLoader's queues with invented timings, to show that short trials after one round of warm-up are unbiased."""

import random
import unittest

from iobound.progress import Progress

WORKERS, BATCH, PREFETCHED = 8, 64, 2
# In ticks of a millisecond. A worker needs a second for a batch, of which a quarter is collating.
IMAGE_TICKS, COLLATE_TICKS = 12, 256
WORKERS_RATE = WORKERS * BATCH / (BATCH * IMAGE_TICKS + COLLATE_TICKS)


class Simulation:
    """Each worker and the consumer is a generator that yields once per tick."""

    def __init__(self, take_ticks, staggered=True):
        self.progress = Progress(WORKERS, BATCH)
        self.take_ticks = take_ticks
        self.staggered = staggered
        self.random = random.Random(1)
        self.actors = [*map(self.worker, range(WORKERS)), self.consumer()]
        self.ticks = 0

    def worker(self, worker):
        progress = self.progress
        images = progress.first_batch_images(worker) if self.staggered else BATCH
        while True:
            while (progress.batches_made[worker] - PREFETCHED) * WORKERS + worker >= progress.batches_taken:
                yield
            for _ in range(images):
                yield from range(self.random.randint(IMAGE_TICKS - 4, IMAGE_TICKS + 4))
                progress.images_made[worker] += 1
            yield from range(COLLATE_TICKS)
            progress.batches_made[worker] += 1
            images = BATCH

    def consumer(self):
        while True:
            while not self.progress.next_is_made():
                yield
            yield from range(self.take_ticks)
            self.progress.count_taken()

    def run(self, ticks):
        for _ in range(ticks):
            for actor in self.actors:
                next(actor)
        self.ticks += ticks

    def warm_up(self):
        while not self.progress.is_warm():
            self.run(1)
        return self

    def trials(self, count, ticks=500):
        rates = []
        for _ in range(count):
            before = self.progress.snapshot()
            self.run(ticks)
            rates.append(self.progress.images_between(before, self.progress.snapshot()) / ticks)
        return rates


class ProgressTest(unittest.TestCase):
    def assert_near(self, rates, want, share):
        self.assertAlmostEqual(sum(rates) / len(rates) / want, 1, delta=share, msg=rates)

    def test_one_round_of_warm_up_is_enough(self):
        simulation = Simulation(take_ticks=5).warm_up()
        self.assertLess(simulation.ticks, 1100)
        self.assert_near(simulation.trials(4), WORKERS_RATE, 0.02)

    def test_no_warm_up_is_too_little(self):
        self.assertGreater(abs(Simulation(take_ticks=5).trials(1, 200)[0] / WORKERS_RATE - 1), 0.05)

    def test_staggered_workers_make_each_short_trial_count(self):
        for rate in Simulation(take_ticks=5).warm_up().trials(4):
            self.assert_near([rate], WORKERS_RATE, 0.1)
        in_step = Simulation(take_ticks=5, staggered=False).warm_up().trials(4)
        self.assertGreater(max(in_step) / min(in_step), 1.3)

    def test_filling_the_queues_does_not_pass_for_speed(self):
        for take_ticks in 160, 250:
            self.assert_near(Simulation(take_ticks).warm_up().trials(8), BATCH / take_ticks, 0.05)

    def test_a_backlog_does_not_pass_for_speed(self):
        simulation = Simulation(take_ticks=5).warm_up()
        consumer = simulation.actors.pop()
        simulation.run(3000)
        simulation.actors.append(consumer)
        # The first is over before the backlog is.
        for rate in simulation.trials(1, 50) + simulation.trials(1, 1000):
            self.assertLess(rate, 1.4 * WORKERS_RATE)
        self.assert_near(simulation.trials(4, 1024), WORKERS_RATE, 0.03)

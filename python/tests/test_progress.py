"""Runs a DataLoader's queues with invented timings, to show that its trials are unbiased."""

import itertools
import random
import unittest

from iobound.progress import Progress, Trials

WORKERS, BATCH, PREFETCHED = 8, 64, 2
# In ticks of a millisecond. A worker needs a second for a batch, of which a quarter is collating.
IMAGE_TICKS, COLLATE_TICKS = 12, 256
WORKERS_RATE = WORKERS * BATCH / (BATCH * IMAGE_TICKS + COLLATE_TICKS)


class Simulation:
    """Each worker and the consumer is a generator that yields once per tick."""

    def __init__(self, take_ticks, slowest=1):
        self.progress = Progress(WORKERS, BATCH)
        self.timer = Trials(self.progress, self.await_deliveries)
        self.batches_made = [0] * WORKERS
        self.take_ticks = take_ticks
        self.slowest = slowest
        self.random = random.Random(1)
        self.actors = [*map(self.worker, range(WORKERS)), self.consumer()]
        self.ticks = 0
        while not self.progress.is_warm():
            self.run(1)

    def worker(self, worker):
        images = self.progress.first_batch_images(worker)
        slowness = self.slowest if worker == 3 else 1
        while True:
            while (self.batches_made[worker] - PREFETCHED) * WORKERS + worker >= len(self.progress.deliveries):
                yield
            for _ in range(images):
                yield from range(slowness * self.random.randint(IMAGE_TICKS - 4, IMAGE_TICKS + 4))
                self.progress.images_made[worker] += 1
            yield from range(slowness * COLLATE_TICKS)
            self.batches_made[worker] += 1
            images = BATCH

    def consumer(self):
        """The DataLoader delivers its workers' batches strictly in turn."""
        while True:
            rounds, worker = divmod(len(self.progress.deliveries), WORKERS)
            while self.batches_made[worker] <= rounds:
                yield
            yield from range(self.take_ticks())
            self.progress.count_delivery(self.ticks)

    def run(self, ticks):
        for _ in range(ticks):
            self.ticks += 1
            for actor in self.actors:
                next(actor)

    def await_deliveries(self, count):
        while len(self.progress.deliveries) < count:
            self.run(1)

    def trials(self, count, ticks=500):
        return [self.timer.take(len(self.progress.deliveries) - 1, ticks) for _ in range(count)]


class ProgressTest(unittest.TestCase):
    def assert_near(self, trials, want, share):
        rate = sum(images for images, _ in trials) / sum(ticks for _, ticks in trials)
        self.assertAlmostEqual(rate / want, 1, delta=share, msg=trials)

    def test_each_trial_is_whole_rounds_at_the_workers_rate(self):
        simulation = Simulation(lambda: 5)
        for length, rounds in (100, 1), (1400, 1), (3000, 3):
            trials = simulation.trials(1, length)
            self.assertEqual(trials[0][0], rounds * WORKERS * BATCH)
            self.assert_near(trials, WORKERS_RATE, 0.06)

    def test_filling_the_queues_does_not_pass_for_speed(self):
        self.assert_near(Simulation(lambda: 160).trials(4), BATCH / 160, 0.01)

    def test_uneven_pinning_that_keeps_up_costs_nothing(self):
        ticks = itertools.cycle([40, 60, 230])
        self.assert_near(Simulation(lambda: next(ticks)).trials(8), WORKERS_RATE, 0.03)

    def test_the_slowest_worker_sets_the_pace(self):
        self.assert_near(Simulation(lambda: 5, slowest=2).trials(4), WORKERS_RATE / 2, 0.05)

    def test_a_backlog_does_not_pass_for_speed(self):
        simulation = Simulation(lambda: 5)
        consumer = simulation.actors.pop()
        simulation.run(3000)
        simulation.actors.append(consumer)
        simulation.await_deliveries(len(simulation.progress.deliveries) + 1)
        self.assert_near(simulation.trials(5), WORKERS_RATE, 0.05)

"""What comes before a loader's first trial: finding its pace, and taking its backlog."""

import multiprocessing
import time
import unittest

from torch.utils.data import DataLoader

from iobound.trace.source import MOST_BACKLOGS, Source

PAUSE = 0.05


def slow_collate(samples):
    time.sleep(PAUSE)
    return samples


class TimeRoundTest(unittest.TestCase):
    def start(self, samples):
        source = Source(DataLoader(range(samples), num_workers=1, collate_fn=slow_collate))
        self.addCleanup(source.close)
        source.next()
        time.sleep(6 * PAUSE)  # the worker fills its queue
        return source

    def test_batches_that_lay_ready_do_not_set_the_pace(self):
        self.assertGreater(self.start(100).time_round(first_batch_seconds=10), PAUSE / 5)

    def test_it_stops_before_the_epochs_turn(self):
        source = self.start(3)
        source.time_round(first_batch_seconds=10)
        self.assertEqual(source.position, 3)


class Gate:
    """Collates the first samples at once, and holds the others back until it is opened."""

    def __init__(self, passing):
        self.passing = passing
        self.opened = multiprocessing.Event()

    def __call__(self, samples):
        if samples[0] >= self.passing:
            self.opened.wait()
        return SlowToReceive()


class SlowToReceive:
    def __reduce__(self):
        return time.sleep, (2 * PAUSE,)


class CatchUpTest(unittest.TestCase):
    def position_after_catching_up(self, samples, passing):
        gate = Gate(passing)
        source = Source(DataLoader(range(samples), num_workers=2, collate_fn=gate))
        self.addCleanup(source.close)
        self.addCleanup(gate.opened.set)
        source.skip(2)
        time.sleep(6 * PAUSE)  # the workers fill their queues
        source.catch_up()
        return source.position

    def test_it_takes_all_that_is_ready_however_long_receiving_takes(self):
        self.assertEqual(self.position_after_catching_up(100, passing=9), 9)

    def test_it_ends_where_the_workers_stay_ahead(self):
        self.assertEqual(self.position_after_catching_up(100, passing=100), 2 + MOST_BACKLOGS * 4)

    def test_it_stops_before_the_epochs_turn(self):
        self.assertEqual(self.position_after_catching_up(5, passing=100), 5)

"""What comes before and after a loader's trials: finding its pace, taking its backlog, and ending its workers."""

import multiprocessing
import time
import unittest
from unittest import mock

from torch.utils.data import DataLoader, _utils

from iobound.trace.source import COUNTED_BACKLOGS, MOST_BACKLOGS, Source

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

    def test_it_ends_sooner_where_the_workers_count_their_batches(self):
        with mock.patch.object(Source, "count_made", return_value={1: 3.0}):
            self.assertEqual(self.position_after_catching_up(100, passing=100), 2 + COUNTED_BACKLOGS * 4)

    def test_it_stops_before_the_epochs_turn(self):
        self.assertEqual(self.position_after_catching_up(5, passing=100), 5)


class LateCollate:
    """Takes a second over the second batch, which is well within the time that PyTorch waits for a worker."""

    def __init__(self):
        self.begun = multiprocessing.Event()
        self.finished = multiprocessing.Event()

    def __call__(self, samples):
        if samples == [1]:
            self.begun.set()
            time.sleep(1)
            self.finished.set()
        return samples


class CloseTest(unittest.TestCase):
    def test_it_does_not_wait_for_a_batch_that_nobody_wants(self):
        collate, usual_wait = LateCollate(), _utils.MP_STATUS_CHECK_INTERVAL
        source = Source(DataLoader(range(100), num_workers=1, collate_fn=collate))
        source.next()
        (worker,) = source.workers()
        collate.begun.wait()
        source.close()
        self.addCleanup(worker.kill)
        worker.join(timeout=30)
        self.assertIsNotNone(worker.exitcode)
        self.assertFalse(collate.finished.is_set())
        self.assertEqual(_utils.MP_STATUS_CHECK_INTERVAL, usual_wait)

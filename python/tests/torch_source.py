"""The pace from which a loader's first trial is planned."""

import time
import unittest

from torch.utils.data import DataLoader

from iobound.trace.source import Source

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

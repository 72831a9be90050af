"""The count of the batches that a loader's workers have made."""

import multiprocessing
import tempfile
import unittest
from unittest import mock

from torch.utils.data import DataLoader, IterableDataset, Subset

from iobound.trace import events, made
from iobound.trace.patches import Patches
from iobound.trace.source import Source

BATCH = 4
# The worker is held at this sample, half-way through its second batch.
HELD = 6


class Samples:
    def __init__(self):
        self.reached = multiprocessing.Event()
        self.released = multiprocessing.Event()

    def __len__(self):
        return 100

    def __getitem__(self, index):
        if index == HELD:
            self.reached.set()
            self.released.wait()
        return index


class Stream(IterableDataset):
    def __init__(self, samples):
        self.samples = samples

    def __iter__(self):
        return (self.samples[index] for index in range(len(self.samples)))


class Batched(Samples):
    def __getitems__(self, indices):
        assert type(indices) is list
        return [self[index] for index in indices]


class MadeTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.enterContext(tempfile.TemporaryDirectory())
        self.enterContext(mock.patch.object(events, "FOLDER", self.folder))
        for kind, fetch in made.FETCHES.items():
            self.addCleanup(setattr, kind, "fetch", fetch)
        made.install()

    def counts_when_held(self, samples, dataset):
        source = Source(DataLoader(dataset, BATCH, num_workers=1, multiprocessing_context="fork"))
        self.addCleanup(source.close)
        self.addCleanup(samples.released.set)
        self.assertEqual(source.next().tolist(), list(range(BATCH)))
        self.assertTrue(samples.reached.wait(60))
        return list(source.count_made().values())

    def test_a_part_of_a_batch_counts(self):
        for wrap in (lambda samples: samples, Stream, lambda samples: Subset(samples, range(50))):
            samples = Samples()
            with self.subTest(type(wrap(samples)).__name__):
                self.assertEqual(self.counts_when_held(samples, wrap(samples)), [HELD / BATCH])

    def test_a_data_set_that_takes_whole_batches_is_left_alone(self):
        for wrap in (lambda samples: samples, lambda samples: Subset(samples, range(50))):
            samples = Batched()
            self.assertEqual(self.counts_when_held(samples, wrap(samples)), [])

    def test_a_folder_that_cannot_be_written_costs_only_the_count(self):
        events.FOLDER = self.folder + "/missing"
        samples = Samples()
        self.assertEqual(self.counts_when_held(samples, samples), [])

    def test_suspending_lasts_until_it_is_undone(self):
        patches = Patches()
        made.suspend(patches)
        samples = Samples()
        self.assertEqual(self.counts_when_held(samples, samples), [])
        patches.undo()
        samples = Samples()
        self.assertEqual(self.counts_when_held(samples, samples), [HELD / BATCH])

    def test_counts_of_other_workers_are_not_compared(self):
        self.assertEqual(made.between({1: 1, 2: 2}, {1: 2.5, 2: 3}), 2.5)
        self.assertEqual(made.between({1: 1, 2: 2}, {3: 5, 4: 5}), 0)
        self.assertEqual(made.between({}, {1: 5}), 0)

"""Receiving a finished batch is told apart from waiting for its worker."""

import pickle
import threading
import time
import unittest
from multiprocessing.reduction import ForkingPickler
from unittest import mock

import torch
from torch.utils.data import DataLoader

from iobound.trace import handover

PAUSE = 0.05


class Call:
    """Calls a function when it is unpickled."""

    def __init__(self, function, *args):
        self.call = (function, args)

    def __reduce__(self):
        return self.call


def unpickle(data):
    return ForkingPickler.loads(data)


def slow_to_make(samples):
    time.sleep(PAUSE)
    return torch.tensor(samples)


class HandoverTest(unittest.TestCase):
    def setUp(self):
        self.addCleanup(setattr, ForkingPickler, "loads", ForkingPickler.loads)
        handover.install()

    def test_making_a_batch_is_no_handover(self):
        wait = handover.Wait()
        batches = list(DataLoader(range(2), num_workers=1, collate_fn=slow_to_make))
        waited, handed_over = wait.end()
        self.assertEqual([batch.tolist() for batch in batches], [[0], [1]])
        self.assertGreater(handed_over, 0)
        self.assertGreaterEqual(waited - handed_over, PAUSE)

    def test_an_inner_call_counts_once(self):
        data = pickle.dumps(Call(unpickle, pickle.dumps(Call(time.sleep, PAUSE))))
        began, before = time.perf_counter(), handover.seconds()
        unpickle(data)
        counted = handover.seconds() - before
        self.assertTrue(PAUSE <= counted <= time.perf_counter() - began, counted)

    def test_a_failure_stops_the_clock(self):
        self.assertRaises(pickle.UnpicklingError, unpickle, b"\xff")
        self.assertEqual(handover.seconds(), handover.seconds())

    def test_another_thread_counts_only_while_the_job_waits(self):
        entered, may_leave = threading.Event(), threading.Event()
        now = mock.Mock(return_value=100.0)

        def receive():
            entered.set()
            may_leave.wait()

        with mock.patch.object(handover, "time", mock.Mock(perf_counter=now)), mock.patch.dict(handover.CLOCKS, clear=True):
            thread = threading.Thread(target=handover.timed(receive), daemon=True)
            thread.start()
            entered.wait()
            now.return_value = 103.0
            wait = handover.Wait()
            now.return_value = 105.0
            may_leave.set()
            thread.join()
            now.return_value = 110.0
            self.assertEqual(wait.end(), (7, 2))

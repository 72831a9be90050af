"""Keeping a job's shared locks from its workers."""

import gc
import multiprocessing
import unittest
from unittest import mock

from iobound.trace import locks


class LocksTest(unittest.TestCase):
    def setUp(self):
        gc.collect()
        locks.shared.cache_clear()
        self.addCleanup(locks.shared.cache_clear)

    def test_it_finds_the_jobs_own_and_not_those_of_queues_and_events(self):
        lock, value, queue, event = multiprocessing.Lock(), multiprocessing.Value("i"), multiprocessing.Queue(), multiprocessing.Event()
        found = [one in locks.shared() for one in (lock, value.get_lock(), queue._rlock, event._cond._lock)]
        self.assertEqual(found, [True, True, False, False])

    def test_a_lock_is_held_and_then_given_back(self):
        lock = multiprocessing.Lock()
        with locks.kept_from_workers():
            self.assertFalse(lock.acquire(block=False))
        self.assertTrue(lock.acquire(block=False))

    def test_a_lock_that_stays_taken_is_waited_for_only_once(self):
        lock = multiprocessing.Lock()
        lock.acquire()
        with mock.patch.object(locks, "PATIENCE_SECONDS", 0.01), locks.kept_from_workers():
            self.assertNotIn(lock, locks.shared())
        self.assertFalse(lock.acquire(block=False))

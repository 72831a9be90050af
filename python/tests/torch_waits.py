"""Telling a worker's waits for other processes and threads from its waits for storage."""

import contextlib
import fcntl
import multiprocessing
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import filelock
import torch

from iobound.trace import events, profiler
from iobound.trace.patches import Patches

HELD_SECONDS = 0.1
WORK_SECONDS = 0.1


class Guarded(torch.utils.data.Dataset):
    def __init__(self, use):
        self.use = use

    def __len__(self):
        return 2

    def __getitem__(self, index):
        self.use()
        return torch.zeros(3, 8, 8)


def hold(guard, taken):
    with guard():
        taken.set()
        threading.Event().wait(HELD_SECONDS)


def spin():
    end = time.thread_time() + WORK_SECONDS
    while time.thread_time() < end:
        pass


def timed_batch(use, guard=contextlib.nullcontext):
    """Gives what is reported of a batch, which starts while another thread is inside the guard."""
    dataset, patches, taken = Guarded(use), Patches(), threading.Event()
    holder = threading.Thread(target=hold, args=(guard, taken))
    with mock.patch.object(events, "write") as write, contextlib.ExitStack() as stack:
        stack.callback(patches.undo)
        profiler.start(patches, dataset, {"batch_size": 1, "label": "", "every": 1})
        batches = iter(torch.utils.data.DataLoader(dataset))
        next(batches)  # finds the steps
        holder.start()
        stack.callback(holder.join)
        taken.wait()
        next(batches)
    write.assert_called_once()
    return write.call_args.kwargs


def waits_of(use, guard=contextlib.nullcontext):
    return {step["name"]: step["wait_seconds"] for step in timed_batch(use, guard)["steps"]}


class WaitsTest(unittest.TestCase):
    def assert_waits_for_lock(self, use, guard):
        waits = waits_of(use, guard)
        self.assertEqual(max(waits, key=waits.get), "waiting for a lock", waits)

    def test_a_lock_counts_however_it_is_taken(self):
        manager = multiprocessing.Manager()
        self.addCleanup(manager.shutdown)
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        for lock in (multiprocessing.Lock(), multiprocessing.RLock(), manager.Lock(), filelock.FileLock(folder.name + "/lock")):

            def within(lock=lock):
                with lock:
                    pass

            def acquiring(lock=lock):
                lock.acquire()
                lock.release()

            for use in (within, acquiring):
                with self.subTest(lock=type(lock), use=use.__name__):
                    self.assert_waits_for_lock(use, lambda lock=lock: lock)

    def test_a_shared_value_counts_and_is_left_as_it_was(self):
        value = multiprocessing.Value("i")
        before = vars(value).copy()
        self.assert_waits_for_lock(lambda: value.value, value.get_lock)
        self.assertEqual(vars(value), before)

    def test_flock_counts(self):
        with tempfile.NamedTemporaryFile() as shared:

            @contextlib.contextmanager
            def guard():
                with open(shared.name) as file:
                    fcntl.flock(file, fcntl.LOCK_EX)
                    yield

            def use():
                with guard():
                    pass

            self.assert_waits_for_lock(use, guard)

    def test_a_managers_list_is_one_step(self):
        with multiprocessing.Manager() as manager:
            names = manager.list(["a.jpg"])
            waits = waits_of(lambda: names[0])
        self.assertEqual([name for name in waits if "Manager" in name or "Proxy" in name], ["calls to a Manager"])


class DelegatedWorkTest(unittest.TestCase):
    def test_what_threads_compute_is_reported(self):
        pool = ThreadPoolExecutor(1)
        self.addCleanup(pool.shutdown)

        def in_lasting_pool():
            pool.submit(spin).result()

        def in_new_thread():
            thread = threading.Thread(target=spin)
            thread.start()
            thread.join()

        for use in (in_lasting_pool, in_new_thread):
            with self.subTest(use.__name__):
                batch = timed_batch(use)
                self.assertGreater(batch["helper_seconds"], 0.9 * WORK_SECONDS)
                self.assertGreater(batch["awaited_threads"], 0)

    def test_what_a_program_computes_is_reported(self):
        command = [sys.executable, "-c", f"import time\nwhile time.process_time() < {WORK_SECONDS}: pass"]
        batch = timed_batch(lambda: subprocess.run(command, check=True))
        self.assertGreater(batch["program_seconds"], 0.9 * WORK_SECONDS)
        self.assertEqual(batch["awaited_threads"], 0)

    def test_what_they_sleep_is_not(self):
        with ThreadPoolExecutor(1) as pool:
            batch = timed_batch(lambda: pool.submit(subprocess.run, ["sleep", "0.3"], check=True).result())
        self.assertLess(batch["helper_seconds"] + batch["program_seconds"], WORK_SECONDS)

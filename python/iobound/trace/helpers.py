"""Clocks of the CPU time that others spend on a worker's behalf."""

from __future__ import annotations

import resource
import threading
import time

from torch.utils.data import get_worker_info


def sender_seconds() -> float:
    """Counts the threads that pickle a worker's batches."""
    seconds = 0.0
    for thread in threading.enumerate():
        if thread.name == "QueueFeederThread" and thread.ident and get_worker_info() and hasattr(time, "pthread_getcpuclockid"):
            seconds += time.clock_gettime(time.pthread_getcpuclockid(thread.ident))
    return seconds


def pool_seconds() -> float:
    """Counts all other threads, also those that have ended."""
    return time.process_time() - time.thread_time() - sender_seconds()


def program_seconds() -> float:
    """Counts the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime

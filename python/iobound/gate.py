"""Freezes a DataLoader's workers where they are, so that its queues stay as they were."""

from __future__ import annotations

import mmap
import os
import select
import time

POLL_SECONDS = 0.001


def shared_integers(count: int) -> memoryview:
    """Gives zeros that processes forked later can also read and write."""
    return memoryview(mmap.mmap(-1, 8 * count)).cast("q")


class Gate:
    """Is opened and closed by the process that made it. Its users are numbered threads or forked processes.

    An open gate costs one read of memory. At a closed one, users sleep on a pipe that holds a byte while it is open.
    """

    def __init__(self, users: int) -> None:
        self.owner = os.getpid()
        self.is_open = shared_integers(1)
        self.busy = shared_integers(users)
        self.read_end, self.write_end = os.pipe()

    def after_fork(self) -> None:
        """Leaves the owner as the pipe's only writer, so that its death wakes this process."""
        os.close(self.write_end)

    def open(self) -> None:
        if not self.is_open[0]:
            self.is_open[0] = 1
            os.write(self.write_end, b"\0")

    def close(self, patience: float) -> None:
        """Waits, for some seconds at most, until the users have finished what they had begun."""
        if self.is_open[0]:
            os.read(self.read_end, 1)
            self.is_open[0] = 0
        deadline = time.perf_counter() + patience
        while any(self.busy) and time.perf_counter() < deadline:
            time.sleep(POLL_SECONDS)

    def wait(self) -> None:
        while not self.is_open[0]:
            select.select([self.read_end], [], [])
            if self.owner not in (os.getpid(), os.getppid()):
                os._exit(0)

    def enter(self, user: int) -> None:
        """Waits until the gate is open. The user is then busy until it leaves or enters again."""
        self.leave(user)
        self.wait()
        self.busy[user] = 1

    def leave(self, user: int) -> None:
        self.busy[user] = 0

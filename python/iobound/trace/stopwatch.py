"""Shares a thread's time out among nested steps, and tells computing from waiting."""

from __future__ import annotations

import contextlib
import os
import time
from collections import defaultdict

from .steps import Step

CALIBRATION_LAPS = 31


class Stopwatch:
    """Time in the queue for a CPU is neither: it says that the machine is busy, and nothing about the step."""

    def __init__(self, outermost: Step) -> None:
        self.stack = [outermost]
        self.computing: dict[Step, float] = defaultdict(float)
        self.waiting: dict[Step, float] = defaultdict(float)
        self.schedstat: int | None = None
        with contextlib.suppress(OSError):
            self.schedstat = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
        self.overhead = 0.0
        self.last = self.read()
        self.overhead = sorted(self.empty_lap() for _ in range(CALIBRATION_LAPS))[CALIBRATION_LAPS // 2]
        self.computing.clear()
        self.waiting.clear()

    def read(self) -> tuple[float, float]:
        """Gives clocks of the time on a CPU, and of the time asleep."""
        cpu = time.thread_time()
        queued = 0.0 if self.schedstat is None else int(os.pread(self.schedstat, 128, 0).split()[1]) / 1e9
        return cpu, time.perf_counter() - cpu - queued

    def empty_lap(self) -> float:
        before = self.last[0]
        self.lap()
        return self.last[0] - before

    def lap(self) -> None:
        now, step = self.read(), self.stack[-1]
        self.computing[step] += now[0] - self.last[0] - self.overhead
        self.waiting[step] += now[1] - self.last[1]
        self.last = now

    def enter(self, step: Step) -> None:
        self.lap()
        self.stack.append(step)

    def leave(self) -> None:
        self.lap()
        self.stack.pop()

    def stop(self) -> None:
        self.lap()
        if self.schedstat is not None:
            os.close(self.schedstat)

"""Runs iobound on a job as a user at a terminal would, notes when each stage begins, and makes room for another run's turns."""

import contextlib
import json
import pty
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from processes import await_idle

# These stages begin after the job's first batches, and after the trials of its rate.
FIRST_BATCHES, MEASURED = "starting a copy of the job's loader", "timing the loader's steps"
# The printed verdict ends with this.
VERDICT_END = "closer..."
# In this one, the job's rate is measured. It is interrupted every PAUSE_PERIOD_SECONDS, and first after half of that.
MEASURING = "measuring the job, with its own data and with replayed batches"
PAUSE_PERIOD_SECONDS = 7
# The spinner and the clock of a progress line.
MOVING = re.compile(r"^\W+|\s*(\[\w+\]|\d+% \|.*)?\s*$")


class Trace(NamedTuple):
    result: dict[str, Any]
    # Both count from the job's first batches, and leave out the other run's turns.
    verdict_seconds: float
    seconds: float


class Pauses:
    """Stops iobound alone. The job then ends its trial, which it times itself, and holds its workers still."""

    def __init__(self, run: subprocess.Popen[bytes], other_turn: Callable[[], None]) -> None:
        self.run = run
        self.other_turn = other_turn
        self.count = 0
        self.seconds = 0.0

    def clock(self) -> float:
        return time.monotonic() - self.seconds

    def take_if_due(self, since: float) -> None:
        if self.clock() - since < (self.count + 0.5) * PAUSE_PERIOD_SECONDS:
            return
        self.run.send_signal(signal.SIGSTOP)
        try:
            await_idle(self.run.pid)
            began = time.monotonic()
            self.other_turn()
            self.seconds += time.monotonic() - began
            self.count += 1
        finally:
            self.run.send_signal(signal.SIGCONT)


def log(*values: Any) -> None:
    print(time.strftime("%X"), *values, file=sys.stderr)


def progress_lines(terminal: int) -> Iterator[str]:
    """Gives a line again each time that its spinner moves."""
    # Reading fails once the other end is closed.
    with open(terminal) as screen, contextlib.suppress(OSError):
        yield from filter(None, (MOVING.sub("", line) for line in screen))


def trace(iobound: str, out: Path, script: list[str], other_turn: Callable[[], None]) -> Trace:
    ours, theirs = pty.openpty()
    with open(theirs, "wb") as terminal:
        run = subprocess.Popen([iobound, "run", f"--out={out}", "--", sys.executable, *script], stdout=sys.stderr, stderr=terminal)
    pauses = Pauses(run, other_turn)
    seen: dict[str, float] = {}
    for text in progress_lines(ours):
        if text not in seen:
            seen[text] = pauses.clock()
            log(text)
        if text == MEASURING and MEASURED not in seen:
            pauses.take_if_due(seen[text])
    if run.wait():
        sys.exit(run.returncode)
    start = seen[FIRST_BATCHES]
    verdict = next(when for text, when in seen.items() if text.endswith(VERDICT_END))
    return Trace(json.loads((out / "result.json").read_text()), verdict - start, pauses.clock() - start)

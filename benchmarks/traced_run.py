"""Runs iobound on a job as a user at a terminal would, and notes when each stage begins."""

import contextlib
import json
import pty
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

# These stages begin after the job's first batches, and after the verdict is printed.
FIRST_BATCHES, VERDICT = "starting a copy of the job's loader", "timing the loader's steps"
# The spinner and the clock of a progress line.
MOVING = re.compile(r"^\W+|\s*(\[\w+\]|\d+% \|.*)?\s*$")


class Trace(NamedTuple):
    result: dict[str, Any]
    # Both count from the job's first batches.
    verdict_seconds: float
    seconds: float


def log(*values: Any) -> None:
    print(time.strftime("%X"), *values, file=sys.stderr)


def first_sightings(terminal: int) -> dict[str, float]:
    seen: dict[str, float] = {}
    # Reading fails once the other end is closed.
    with open(terminal) as screen, contextlib.suppress(OSError):
        for line in screen:
            text = MOVING.sub("", line)
            if text and text not in seen:
                seen[text] = time.monotonic()
                log(text)
    return seen


def trace(iobound: str, out: Path, script: list[str]) -> Trace:
    ours, theirs = pty.openpty()
    with open(theirs, "wb") as terminal:
        run = subprocess.Popen([iobound, "run", f"--out={out}", "--", sys.executable, *script], stdout=sys.stderr, stderr=terminal)
    seen = first_sightings(ours)
    if run.wait():
        sys.exit(run.returncode)
    start = seen[FIRST_BATCHES]
    return Trace(json.loads((out / "result.json").read_text()), seen[VERDICT] - start, time.monotonic() - start)

"""The folder that iobound shares with the job, and the log of events in it."""

from __future__ import annotations

import contextlib
import json
import os
import traceback
from typing import Any

FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# "measure", "loader" or "observe".
MODE = os.environ.get("IOBOUND_TRACE", "observe")

Message = dict[str, Any]


def write(kind: str, **fields: Any) -> None:
    """Appends a line in one write, so that processes cannot interleave. A full disk must not stop the job."""
    line = json.dumps({"kind": kind, **fields}).encode() + b"\n"
    with contextlib.suppress(OSError):
        fd = os.open(os.path.join(FOLDER, "events"), os.O_WRONLY | os.O_APPEND)
        try:
            os.write(fd, line)
        finally:
            os.close(fd)


def write_once(kind: str) -> None:
    """Is for news that only the first of the job's processes need bring."""
    with contextlib.suppress(OSError):
        os.mkdir(os.path.join(FOLDER, "seen-" + kind))
        write(kind)


def write_fault() -> None:
    """Reports the exception that is being handled as a fault of the hook's own."""
    write("fault", message=last_error())


def last_error() -> str:
    return traceback.format_exc().strip().splitlines()[-1]

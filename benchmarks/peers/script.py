"""What the timers of a training script share. ../plain_run.py reads their answers."""

import json
import os
import runpy
import signal
import sys
from typing import Any


def run(words: list[str]) -> None:
    """Runs the script as Python would, in a process group of its own."""
    if os.getpgrp() != os.getpid():
        os.setpgid(0, 0)
    sys.argv = words
    sys.path[0] = os.path.dirname(os.path.abspath(words[0]))
    runpy.run_path(words[0], run_name="__main__")


def answer(value: Any) -> None:
    print("\ntimer:", json.dumps(value), flush=True)


def await_turn() -> None:
    if not sys.stdin.readline():
        end()


def end() -> None:
    """Gives the script no chance to save."""
    os.killpg(0, signal.SIGKILL)

"""Runs a training script under one of the timers in peers/, which know nothing of iobound."""

import collections
import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from speed import PEERS

# A timer's answers come among the script's own output.
MARK = "timer: "
TAIL_LINES = 30


def fill(script: list[str], data: Path, workers: int) -> list[str]:
    return [word.format(data=data, workers=workers) for word in script]


class PlainRun:
    def __init__(self, timer: str, words: list[str], launcher: Sequence[str] = ()) -> None:
        command = [*launcher, sys.executable, str(PEERS / timer), *words]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, start_new_session=True)
        self.is_held = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """A run that is not held ends by itself."""
        if self.is_held or failure:
            self.kill()
        self.process.communicate()

    def answer(self) -> Any:
        tail: collections.deque[str] = collections.deque(maxlen=TAIL_LINES)
        for line in self.process.stdout or ():
            if line.startswith(MARK):
                return json.loads(line.removeprefix(MARK))
            tail.append(line)
        sys.exit("".join(tail))

    def hold(self) -> Any:
        """Gives the next answer, and stops the script and its workers, so that no queue fills during another's turn."""
        answer = self.answer()
        os.killpg(self.process.pid, signal.SIGSTOP)
        self.is_held = True
        return answer

    def take_turn(self) -> Any:
        os.killpg(self.process.pid, signal.SIGCONT)
        print(file=self.process.stdin, flush=True)
        return self.hold()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

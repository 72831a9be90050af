"""The Python side of bench/internal/job/pytorch: commands in, replies out.

A command is a line of JSON on standard input, which names a method of a session and its arguments.
Each gets one reply: a line of JSON behind PREFIX, since libraries print on standard output too.
"""

from __future__ import annotations

import contextlib
import json
import multiprocessing
import os
import queue
import sys
import threading
import traceback
from collections.abc import Iterable
from typing import Any, Callable, NoReturn, Protocol

PREFIX = "iobound-probe:"
# The next command often follows at once, and work that had just begun would delay it.
NEXT_COMMAND_SECONDS = 0.005

Message = dict[str, Any]


class RefusalError(Exception):
    """A reason to give no rate. The kinds are those of Refusal in bench/internal/job/pytorch."""

    def __init__(self, kind: str, message: str, gpus: int = 0) -> None:
        super().__init__(message)
        self.refusal = {"kind": kind, "message": message, "gpus": gpus}


class RecoveredError(RefusalError):
    """A refusal of one command, after which the session can go on."""


class Session(Protocol):
    """A measurement. Its commands are methods that return their reply."""

    def work(self) -> bool:
        """Does a little work between commands, and reports whether there was any."""


def send(message: Message) -> None:
    sys.stdout.write(f"\n{PREFIX}{json.dumps(message)}\n")
    sys.stdout.flush()


def import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise RefusalError("unavailable", f"cannot import PyTorch ({error})") from error
    return torch


def exit_now(status: int) -> NoReturn:
    """Ends this process and its workers. An orderly exit would wait for threads and paused workers."""
    try:
        sys.stderr.flush()
        for child in multiprocessing.active_children():
            child.kill()
    finally:
        os._exit(status)


def run_or_exit(function: Callable[[], None]) -> None:
    """Reports a failure on any thread, and ends the process with it."""
    try:
        function()
    except RefusalError as error:
        with contextlib.suppress(OSError):
            send({"refusal": error.refusal})
        exit_now(0)
    except BaseException:
        with contextlib.suppress(OSError):
            traceback.print_exc()
        exit_now(1)


def in_background(function: Callable[[], None]) -> None:
    threading.Thread(target=run_or_exit, args=(function,), daemon=True).start()


def next_command(session: Session, commands: queue.Queue[Message]) -> Message:
    """Keeps the session working until a command comes."""
    with contextlib.suppress(queue.Empty):
        return commands.get(timeout=NEXT_COMMAND_SECONDS)
    while commands.empty() and session.work():
        pass
    return commands.get()


def reply_to(session: Session, command: Message) -> Message:
    method: Callable[..., Message] = getattr(session, command["command"])
    try:
        return method(**command["arguments"])
    except RecoveredError as error:
        return {"refusal": error.refusal, "recovered": True}


def serve(make_session: Callable[[], Session], lines: Iterable[bytes]) -> None:
    """Obeys commands until their input ends, which is also how it learns that iobound was killed."""
    commands: queue.Queue[Message] = queue.Queue()

    def listen() -> None:
        for line in lines:
            commands.put(json.loads(line))
        exit_now(0)

    def obey() -> None:
        session = make_session()
        while True:
            send(reply_to(session, next_command(session, commands)))

    in_background(listen)
    run_or_exit(obey)

"""The link to iobound: a line of JSON for each command, and one for each reply."""

from __future__ import annotations

import json
import os
import signal
import socket
from typing import NoReturn

from . import events
from .events import Message


def die() -> NoReturn:
    """Runs none of the job's handlers, which would save the model."""
    os.kill(os.getpid(), signal.SIGKILL)
    raise SystemExit(1)


class Connection:
    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(None)
        self.pending = b""
        try:
            self.socket.connect(os.path.join(events.FOLDER, "socket"))
        except OSError:
            die()

    def exchange(self, reply: Message) -> Message:
        """Sends a reply, and waits for the next command."""
        try:
            self.socket.sendall(json.dumps(reply).encode() + b"\n")
            while b"\n" not in self.pending:
                self.pending += self.socket.recv(1 << 16) or die()
        except OSError:
            die()
        line, _, self.pending = self.pending.partition(b"\n")
        command: Message = json.loads(line)
        return command

    def close(self) -> None:
        self.socket.close()

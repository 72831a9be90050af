"""The iobound process that decodes for a Loader, and the memory that the two share."""

from __future__ import annotations

import contextlib
import json
import mmap
import os
import signal
import socket
import subprocess
import weakref
from typing import Any

from .. import binary

Message = dict[str, Any]

# It is also in cmd/iobound/internal/feed/protocol.go.
PROTOCOL_VERSION = 1
CHILDREN: weakref.WeakSet[Child] = weakref.WeakSet()


class Child:
    """The process ends by itself when this end of the socket closes, so also when Python is killed."""

    def __init__(self, settings: Message, folder: str) -> None:
        """Relative paths start from the folder."""
        self.program = binary.find()
        self.owner = os.getpid()
        self.unread = b""
        self.socket, theirs = socket.socketpair()
        self.socket.setblocking(True)  # whatever the default timeout is
        CHILDREN.add(self)
        with theirs:
            # In a session of its own, it outlives a Ctrl-C that Python catches.
            self.process = subprocess.Popen(
                [self.program, "_feed"], stdin=theirs.fileno(), stdout=subprocess.DEVNULL, cwd=folder, start_new_session=True
            )
        try:
            self.open(settings)
        except BaseException:
            self.close()
            raise

    def open(self, settings: Message) -> None:
        self.send({"open": {**settings, "protocol": PROTOCOL_VERSION}})
        files: list[int] = []
        with contextlib.suppress(ConnectionError):
            self.unread, files, _, _ = socket.recv_fds(self.socket, 1, 1, socket.MSG_CMSG_CLOEXEC)
        try:
            self.opened: Message = self.receive()["opened"]
            # It is never closed, since the user may hold a batch for longer than the Loader. It goes with the last of them.
            self.memory = mmap.mmap(files[0], 0)
        finally:
            for file in files:
                os.close(file)

    def send(self, message: Message) -> None:
        """May be called from any thread, and by the garbage collector. If the process has ended, the next receive says why."""
        with contextlib.suppress(OSError):
            self.socket.sendall(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL)

    def receive(self) -> Message:
        while b"\n" not in self.unread:
            more = b""
            with contextlib.suppress(ConnectionError):
                more = self.socket.recv(1 << 16)
            if not more:
                raise RuntimeError(f"the process of iobound.Loader {self.describe_end()}")
            self.unread += more
        line, _, self.unread = self.unread.partition(b"\n")
        message: Message = json.loads(line)
        if "error" in message:
            raise (ValueError if message.get("bad_argument") else RuntimeError)(message["error"])
        return message

    def describe_end(self) -> str:
        status = self.process.wait()
        if status == -signal.SIGKILL:
            return "was killed; if memory ran out, lower batch_size or workers"
        if status < 0:
            return f"ended by signal {-status}"
        return f"({self.program}) ended with status {status}; its own message is on standard error"

    def offset(self, slot: int) -> int:
        return slot * int(self.opened["slot_bytes"])

    def free(self, slot: int) -> None:
        self.send({"free": slot})

    def is_ours(self) -> bool:
        """Reports false in a fork."""
        return self.owner == os.getpid()

    def close(self) -> None:
        if self.is_ours():
            self.process.kill()
            # It writes no file, so one that is stuck in a read can be left to end later.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            with contextlib.suppress(OSError):
                self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


def leave_to_parent() -> None:
    """A fork that kept a socket open would keep the process alive."""
    for child in list(CHILDREN):
        child.socket.close()


os.register_at_fork(after_in_child=leave_to_parent)

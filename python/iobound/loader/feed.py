"""Gives any batch of any epoch, and quickly if it follows the one before."""

from __future__ import annotations

from typing import Any, NamedTuple

from .child import Child, Message
from .receivers import HELD_SLOTS, Batch, DeviceReceiver, HostReceiver


class Position(NamedTuple):
    epoch: int
    batch: int
    rank: int
    world_size: int
    batches: int

    def following(self) -> Position:
        if self.batch + 1 < self.batches:
            return self._replace(batch=self.batch + 1)
        return self._replace(epoch=self.epoch + 1, batch=0)


class Feed:
    """Owns the process, and starts another where that has failed or belongs to a parent."""

    def __init__(self, settings: Message, folder: str, device: Any) -> None:
        self.device = device
        self.folder = folder
        on_host = device.type == "cpu"
        self.settings = {**settings, "pixels": "float32" if on_host else "uint8", "held": HELD_SLOTS if on_host else 0}
        self.child: Child | None = None
        self.receiver: HostReceiver | DeviceReceiver | None = None
        # Each jump begins a turn. Batches of earlier ones may still be on their way.
        self.turn = 0
        self.expected: Position | None = None
        self.samples: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "child": None, "receiver": None, "expected": None}

    def start(self) -> Child:
        if self.child is None or not self.child.is_ours():
            self.close()
            self.child = Child(self.settings, self.folder)
            found = self.child.opened["samples"]
            if self.samples not in (None, found):
                self.close()
                raise RuntimeError(f"the data had {self.samples} samples and now has {found}; make a new Loader")
            self.samples = found
        return self.child

    def seek(self, position: Position) -> None:
        child = self.start()
        if position != self.expected:
            self.turn += 1
            child.send({"seek": {**position._asdict(), "turn": self.turn}})
            self.expected = position

    def take(self, position: Position) -> Batch:
        try:
            self.seek(position)
            self.receiver = self.receiver or self.make_receiver()
            batch = self.receiver.receive()
            while batch.message["turn"] != self.turn:
                del batch  # so that its slot does not count as held
                batch = self.receiver.receive()
            self.expected = position.following()
            return batch
        except BaseException:
            # After Ctrl-C too, since a message may have been lost.
            self.close()
            raise

    def make_receiver(self) -> HostReceiver | DeviceReceiver:
        """Comes as late as it can, since a script may choose its GPU after it has made the Loader."""
        if self.settings["pixels"] == "float32":
            return HostReceiver(self.start())
        return DeviceReceiver(self.start(), self.device, self.settings["mean"], self.settings["std"])

    def close(self) -> None:
        running = self.receiver or self.child
        self.child = self.receiver = self.expected = None
        if running is not None:
            running.close()

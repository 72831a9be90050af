"""Feeds the job as iobound commands, and holds it still between commands.

The training loader's epoch never ends for the job: its turns happen here, at the same cost. So a plain loop never
reaches its validation or its end, and no rank can leave an epoch before another. A job that fails beyond
len(loader), as timm's does, is started again with ENDS_EPOCHS.
"""

from __future__ import annotations

import os
import time
from typing import Any, Callable

from . import batches, events, feeder, handover, process
from .connection import Connection
from .copies import Copies
from .events import Message
from .listener import STEPS
from .loaders import Track
from .replay import Replay
from .source import Source, source_of
from .window import Window

# A loop that takes this many batches, and an epoch's, without a step is not training, and is given an end.
MAX_UNTRAINED_BATCHES = 1024
ENDS_EPOCHS = os.environ.get("IOBOUND_TRACE_EPOCHS") == "end"


class Driver:
    def __init__(self, track: Track, iterator: Any, position: int) -> None:
        self.track = track
        self.own = source_of(track.loader, iterator, position)
        feeder.take_over(iterator, self.begin_epoch)
        self.copies = Copies(track)
        self.others = feeder.OtherLoaders()
        self.replay = Replay()
        self.connection = Connection()
        # Without training steps, batches are counted in their place.
        self.trains = STEPS.count() > 0
        self.fetches = self.fetches_at_step = self.latest_step = 0
        # How many batches the job expects of an epoch, if that is known, and how many it has had of this one.
        self.expected = self.own.epoch_batches
        self.given = position
        self.sample: Message = {}
        # The job is fed from the source or, without one, from the replay. The window is None until the first command.
        self.source: Source | None = self.own
        self.window: Window | None = None
        # The job's own workers get ahead in the first window, which warms the job up and fills the replay.
        self.is_ahead = False
        self.interrupted = False
        self.error = ""
        # When the latest command came.
        self.commanded = time.perf_counter()

    def step(self) -> int:
        return STEPS.count() if self.trains else self.fetches

    def begin_pass(self, track: Track, make_iterator: Callable[[], Any]) -> Any:
        if track is self.track:
            self.begin_epoch()
            return feeder.Handle(track.loader, self.begin_epoch)
        if track.trained < 2:
            self.interrupt()
        return make_iterator()

    def begin_epoch(self) -> None:
        self.interrupt()
        self.given = 0

    def interrupt(self) -> None:
        """Keeps a validation from giving the workers free time."""
        self.interrupted = True
        if self.source is not None:
            self.source.freeze()

    def fetch(self, track: Track, iterator: Any, next_batch: Callable[[], Any]) -> Any:
        if track is not self.track and track.trained >= 2 and feeder.replaces(track, self.track):
            source_of(track.loader, iterator).close()
            self.track = track
            self.given = track.fetches - 1
        if track is self.track:
            return self.fetch_main()
        if track.trained >= 2:
            return self.others.fetch(track, next_batch, self.source is None)
        self.interrupt()
        return next_batch()

    def fetch_main(self) -> Any:
        self.count_fetch()
        wait = handover.Wait()
        batch = self.next_batch()
        images = self.track.count_samples(batch)
        interrupted, self.interrupted = self.interrupted, False
        if self.source is self.own and not (self.window and self.window.is_timing()):
            self.keep(batch, images)
        if self.window is None:
            self.serve(self.greeting())
        elif self.window.deliver(wait, images, self.step(), interrupted):
            self.serve({**self.window.summary(), "error": self.error})
        return batch

    def count_fetch(self) -> None:
        if self.given == self.expected > 0:
            if ENDS_EPOCHS:
                raise StopIteration
            events.write_once("overran")
        self.given += 1
        self.fetches += 1
        if self.step() > self.latest_step:
            self.latest_step = self.step()
            self.fetches_at_step = self.fetches
        if self.fetches - self.fetches_at_step > max(MAX_UNTRAINED_BATCHES, self.own.epoch_batches):
            self.fetches_at_step = self.fetches
            raise StopIteration

    def next_batch(self) -> Any:
        if self.source is None:
            return self.replay.next()
        if self.source is not self.own:
            try:
                return self.source.next()
            except Exception:
                # The job goes on with its own loader, to keep in step with the other ranks.
                self.error = events.last_error()
                self.source.freeze()
                self.source = self.own
        return self.own.next()

    def keep(self, batch: Any, images: int) -> None:
        """Leaves out an epoch's short last batch, which a replay would repeat far too often."""
        try:
            self.sample = self.sample or {**batches.describe(batch), "batch_images": images}
            if images >= self.track.batch_size or not self.replay.kept:
                self.replay.offer(batch)
        except Exception:
            self.error = "its batches cannot be copied for a replay: " + events.last_error()

    def greeting(self) -> Message:
        return {"hello": {**process.describe(), **self.track.describe(), **self.sample, "trains": self.trains}, "error": self.error}

    def serve(self, reply: Message, ended: Message | None = None) -> None:
        """Obeys commands, up to one that lets the job train. If the job has ended, it never returns."""
        while True:
            self.own.freeze()
            self.copies.freeze()
            source = self.source or self.own
            state = {"step": self.step(), "epoch_batches": source.epoch_batches, "other_loaders": len(self.others.replays)}
            command = self.connection.exchange({**state, **reply, "command_seconds": time.perf_counter() - self.commanded})
            self.commanded = time.perf_counter()
            name, arguments = command["command"], command["arguments"]
            try:
                if name != "train":
                    reply = getattr(self.copies, name)(**arguments)
                elif ended is not None:
                    reply = ended
                else:
                    return self.begin_window(**arguments)
            except Exception:
                reply = {"error": events.last_error()}

    def begin_window(self, source: str, first_step: int, last_step: int, room: int) -> None:
        """The source is "own", "replay" or the name of a copy. room is how many batches must come without an epoch's turn."""
        self.error = ""
        self.source = {"own": self.own, "replay": None}[source] if source in ("own", "replay") else self.copies.sources[source]
        if self.source is not None:
            if self.source is self.own and self.is_ahead:
                self.own.catch_up()
                self.is_ahead = False
            self.source.make_room(room)
            self.source.thaw()
        if self.window is None:
            self.is_ahead = True
        self.window = Window(first_step, last_step, self.source.count_made if self.source else dict)

    def hold(self, failure: str) -> None:
        ended = {"ended": True, "error": failure}
        self.serve(ended if self.window is not None else {**self.greeting(), **ended}, ended)

"""Copies of the job's loader, changed or not. Its public methods are commands of iobound's."""

from __future__ import annotations

import time
from typing import Any

from . import batches, changes, made, pipeline, pipeline_fix, process
from .events import Message
from .loaders import Track
from .source import PipelineSource, Source
from .worker import SetUp

# Multiples of it spread any number of copies evenly over an epoch.
GOLDEN_SHARE = 0.618


class Copies:
    def __init__(self, track: Track) -> None:
        self.track = track
        self.sources: dict[str, Source] = {}
        self.opened = 0

    def freeze(self) -> None:
        for source in self.sources.values():
            source.freeze()

    def open(self, name: str, settings: dict[str, Any], change: str, options: dict[str, Any]) -> Message:
        """Starts a copy with other settings and a change to its workers, and times its first batch and a round after it."""
        self.opened += 1
        try:
            source, code = self.make_source(settings, change, options)
        except changes.ObstacleError as obstacle:
            return {"inapplicable": True, "obstacle": str(obstacle)}
        self.sources[name] = source
        began = time.perf_counter()
        batch = source.next()
        first_batch_seconds = time.perf_counter() - began
        seconds = source.time_round(first_batch_seconds)
        if change != "profile":  # its rate is not timed
            source.catch_up()
        return {
            "first_batch_seconds": first_batch_seconds,
            "seconds": seconds,
            "epoch_batches": source.epoch_batches,
            "code": code,
            "sample": {**batches.describe(batch), "batch_images": self.track.count_samples(batch)},
        }

    def make_source(self, settings: dict[str, Any], change: str, options: dict[str, Any]) -> tuple[Source, str]:
        """Also gives the lines that a user types for the change."""
        loader, label = self.track.loader, str(process.rank_and_size()[0])
        if self.track.is_pipeline:
            copied = loader.dataset.copy(self.opened, settings.get("workers"))
            if change == "profile":
                copied.reported = (label, options["every"])
            return PipelineSource(pipeline.disguise(copied)), ""
        if change == "pipeline":
            lines = pipeline_fix.code_for(loader)
            return PipelineSource(pipeline.disguise(pipeline.Batches(pipeline_fix.make(lines, loader.dataset, options["program"])))), lines
        code = changes.code_for(change, loader.dataset, options)
        if code is None:
            raise changes.ObstacleError
        set_up = SetUp(loader.worker_init_fn, change, {**options, "code": code, "batch_size": self.track.batch_size, "label": label})
        return Source.copy_of(loader, self.opened * GOLDEN_SHARE % 1 / 2, **settings, worker_init_fn=set_up), code

    def drain(self, name: str, skip: int, count: int, room: int) -> Message:
        """Takes batches as fast as they come, from the delivery of one to that of another."""
        source = self.sources[name]
        source.make_room(room)
        source.skip(skip)
        made_before = source.count_made()
        began, cpu = time.perf_counter(), time.process_time()
        images = sum(self.track.count_samples(source.next()) for _ in range(count))
        seconds = time.perf_counter() - began
        return {
            "images": images,
            "batches": count,
            "made_batches": made.between(made_before, source.count_made()),
            "seconds": seconds,
            "wait_seconds": seconds,
            "cpu_seconds": time.process_time() - cpu,
            "epoch_batches": source.epoch_batches,
        }

    def close(self, name: str) -> Message:
        if name in self.sources:
            self.sources.pop(name).close()
        return {}

"""Times the steps of some of a worker's batches. Between those, nothing is patched but the fetch."""

from __future__ import annotations

import builtins
import contextlib
import fcntl
import functools
import inspect
import io
import os
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from torch.utils.data import IterableDataset, get_worker_info

from . import batches, events, helpers, made, process, steps
from .discovery import Discovery
from .patches import Handler, Patches
from .steps import Step
from .stopwatch import Stopwatch

MAX_FILES = 256


def intercept_opening(patches: Patches, handler: Handler) -> None:
    """Reaches the usual functions that take an image's path first."""
    patches.intercept(builtins, "open", handler)
    patches.intercept(io, "open", handler)
    if "cv2" in sys.modules:
        patches.intercept(sys.modules["cv2"], "imread", handler)
    if "torchvision.io.image" in sys.modules:
        patches.reroute(sys.modules["torchvision.io.image"].read_file, handler)


def step_of(function: Any, kind: str, name: str) -> Step:
    while isinstance(function, functools.partial):
        function = function.func
    target = function if inspect.isroutine(function) else type(function).__call__
    place = steps.place_of(target.__code__, target.__module__ or "") if hasattr(target, "__code__") else ("", 0)
    return Step(name or getattr(function, "__name__", type(function).__name__).strip("<>"), kind, *place)


class Profiler:
    def __init__(self, dataset: Any, options: dict[str, Any]) -> None:
        self.dataset = dataset
        self.batch_size = options["batch_size"]
        self.label = options["label"]
        # One batch in this many is timed.
        self.every = options["every"]
        method = "__iter__" if isinstance(dataset, IterableDataset) else "__getitem__"
        self.outermost = step_of(getattr(type(dataset), method, dataset), "other", f"{type(dataset).__name__}.{method}")
        self.functions: list[types.FunctionType] | None = None
        self.lock_attributes: list[dict[str, Any]] = []
        self.awaited_threads = 0
        self.classified: dict[tuple[Any, ...], Step | None] = {}
        self.fetches = 0
        self.files: list[str] = []
        self.opens = 0
        self.watch: Stopwatch | None = None
        self.thread = 0
        self.sent = (0.0, 0)

    def fetch(self, real: Handler, fetcher: Any, indices: Any) -> Any:
        if fetcher.dataset is not self.dataset:
            return real(fetcher, indices)
        self.fetches += 1
        self.thread = threading.get_ident()
        if self.functions is None:
            with self.patched(None), Discovery(self.outermost) as discovery:
                batch = real(fetcher, indices)
            self.functions = discovery.functions()
            self.lock_attributes = discovery.lock_attributes()
            self.awaited_threads = discovery.awaited_threads
            return batch
        if (self.fetches - 2) % self.every:
            return real(fetcher, indices)
        return self.timed_fetch(real, fetcher, indices)

    def timed_fetch(self, real: Handler, fetcher: Any, indices: Any) -> Any:
        self.opens = 0
        with self.patched(fetcher):
            pools_before, programs_before = helpers.pool_seconds(), helpers.program_seconds()
            watch = self.watch = Stopwatch(self.outermost)
            try:
                batch = real(fetcher, indices)
            finally:
                self.watch = None
                watch.stop()
            pools = max(0, helpers.pool_seconds() - pools_before)
            programs = helpers.program_seconds() - programs_before
        try:
            self.report(watch, batches.count_samples(batch, self.batch_size), pools, programs)
        except Exception:
            events.write_fault()
        return batch

    @contextlib.contextmanager
    def patched(self, fetcher: Any) -> Iterator[None]:
        """Without a fetcher, it only notes which files are read."""
        patches = Patches()
        try:
            intercept_opening(patches, self.open)
            if fetcher is not None:
                self.add_timers(patches, fetcher)
        except Exception:
            events.write_fault()
        try:
            yield
        finally:
            patches.undo()

    def add_timers(self, patches: Patches, fetcher: Any) -> None:
        collate = step_of(fetcher.collate_fn, "collate", "")  # before its code is swapped
        for function in self.functions or ():
            if function.__name__ != "read_file":  # it is timed as an opening
                patches.reroute(function, self.call)
        if "cv2" in sys.modules:
            patches.intercept(sys.modules["cv2"], "imdecode", functools.partial(self.timed, steps.DECODE))
        for attributes in self.lock_attributes:
            patches.set_item(attributes, "acquire", functools.partial(self.timed, steps.LOCK, attributes["acquire"]))
        for name in ("flock", "lockf"):
            patches.intercept(fcntl, name, functools.partial(self.timed, steps.LOCK))
        patches.set(fetcher, "collate_fn", functools.partial(self.timed, collate, fetcher.collate_fn))

    def open(self, real: Handler, /, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], (str, os.PathLike)):
            self.opens += 1
            if len(self.files) < MAX_FILES:
                self.files.append(os.path.abspath(args[0]))
        return self.timed(steps.DECODE if real.__name__ == "imread" else steps.READ, real, *args, **kwargs)

    def call(self, real: Handler, /, *args: Any, **kwargs: Any) -> Any:
        kind_of_call = (id(real.__code__), *map(type, args[:2]))
        if kind_of_call not in self.classified:
            self.classified[kind_of_call] = None
            with contextlib.suppress(Exception):
                self.classified[kind_of_call] = steps.classify(real.__code__, real.__globals__.get("__name__") or "", args)
        return self.timed(self.classified[kind_of_call], real, *args, **kwargs)

    def timed(self, step: Step | None, real: Handler, /, *args: Any, **kwargs: Any) -> Any:
        watch = self.watch
        if step is None or watch is None or threading.get_ident() != self.thread or not steps.is_apart(step, watch.stack[-1]):
            return real(*args, **kwargs)
        watch.enter(step)
        try:
            return real(*args, **kwargs)
        finally:
            watch.leave()

    def report(self, watch: Stopwatch, images: int, pool_seconds: float, program_seconds: float) -> None:
        sent = (helpers.sender_seconds(), self.fetches)
        worker = get_worker_info()
        events.write(
            "steps",
            label=self.label,
            worker=worker.id if worker else 0,
            images=images,
            steps=[
                {**step._asdict(), "cpu_seconds": seconds, "wait_seconds": watch.waiting[step]} for step, seconds in watch.computing.items()
            ],
            helper_seconds=pool_seconds,
            program_seconds=program_seconds,
            awaited_threads=self.awaited_threads,
            send_seconds=(sent[0] - self.sent[0]) / (sent[1] - self.sent[1]),
            cpus=process.allowed_cpus(),
            opens=self.opens,
            files=self.files,
        )
        self.sent = sent
        self.files = []


def start(patches: Patches, dataset: Any, options: dict[str, Any]) -> None:
    """Without workers it is started anew for each turn, and goes on from where it was."""
    profiler = options.get("profiler") or Profiler(dataset, options)
    options["profiler"] = profiler
    made.suspend(patches)
    for fetcher in made.FETCHES:
        patches.set(fetcher, "fetch", functools.partialmethod(fetch_through, profiler, fetcher.fetch))


def fetch_through(fetcher: Any, profiler: Profiler, real: Handler, indices: Any) -> Any:
    return profiler.fetch(real, fetcher, indices)

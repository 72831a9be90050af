"""Patches the few places in PyTorch at which a job's batches and steps can be seen. Most of their names are private."""

from __future__ import annotations

import functools
import multiprocessing.util
import os
import threading
import weakref
from typing import Any, Callable

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader, get_worker_info
from torch.utils.data.dataloader import _BaseDataLoaderIter

from . import events
from .finder import Finder
from .listener import INSIDE, STEPS, Listener
from .loaders import Track
from .observer import Observer

# The attribute in which an iterator keeps its loader's track.
TRACK = "_iobound_track"


class Hooks:
    """Passes what one process does on to its listener."""

    def __init__(self) -> None:
        self.tracks: weakref.WeakKeyDictionary[Any, Track] = weakref.WeakKeyDictionary()
        self.listener: Listener | None = None

    def forget(self) -> None:
        """A forked process is a worker, or a rank with a loader of its own."""
        if self.listener is not None:
            self.listener.after_fork()
        self.tracks = weakref.WeakKeyDictionary()
        self.listener = None

    def start_listener(self) -> Listener:
        events.write_once("loader")
        listener = Observer() if events.MODE == "observe" else Finder()
        # These two come before the job's own exit handlers, and before Python refuses to start workers.
        threading._register_atexit(self.at_exit)  # type: ignore[attr-defined]
        multiprocessing.util.Finalize(None, self.at_exit, exitpriority=1 << 30)
        return listener

    def at_exit(self) -> None:
        listener, self.listener = self.listener, None
        if listener is not None:
            with INSIDE:
                listener.at_exit()

    def track(self, loader: Any) -> Track | None:
        try:
            self.listener = self.listener or self.start_listener()
            if loader not in self.tracks:
                self.tracks[loader] = Track(loader)
            return self.tracks[loader]
        except Exception:
            events.write_fault()
            return None

    def make_iterator(self, real: Callable[[Any], Any], loader: Any) -> Any:
        track = None if INSIDE.active or get_worker_info() else self.track(loader)
        if track is None or self.listener is None:
            return real(loader)
        with INSIDE:
            iterator = self.listener.begin_pass(track, functools.partial(real, loader))
        setattr(iterator, TRACK, track)
        return iterator

    def reset(self, iterator: Any) -> None:
        """With persistent workers, an epoch is no new iterator."""
        track = getattr(iterator, TRACK, None)
        if track is not None and self.listener is not None and not INSIDE.active:
            with INSIDE:
                self.listener.begin_pass(track, lambda: iterator)

    def fetch(self, real: Callable[[Any], Any], iterator: Any) -> Any:
        track = getattr(iterator, TRACK, None)
        if track is None or self.listener is None or INSIDE.active:
            return real(iterator)
        with INSIDE:
            return self.listener.fetch(track, iterator, functools.partial(real, iterator))

    def step(self) -> None:
        if self.listener is not None and not self.listener.has_trained:
            self.listener.first_step()


HOOKS = Hooks()


def install() -> None:
    get_iterator, next_batch, reset, backward = (
        DataLoader._get_iterator,
        _BaseDataLoaderIter.__next__,
        _BaseDataLoaderIter._reset,
        torch.autograd.backward,
    )

    def traced_reset(iterator: Any, *args: Any, **kwargs: Any) -> None:
        HOOKS.reset(iterator)
        reset(iterator, *args, **kwargs)

    @functools.wraps(backward)
    def traced_backward(*args: Any, **kwargs: Any) -> Any:
        outcome = backward(*args, **kwargs)
        if not INSIDE.active:
            STEPS.backward_passes += 1
            HOOKS.step()
        return outcome

    def after_optimizer(*_: Any) -> None:
        STEPS.optimizer_steps += 1
        HOOKS.step()

    DataLoader._get_iterator = lambda loader: HOOKS.make_iterator(get_iterator, loader)
    _BaseDataLoaderIter.__next__ = lambda iterator: HOOKS.fetch(next_batch, iterator)
    _BaseDataLoaderIter._reset = traced_reset
    torch.autograd.backward = traced_backward
    register_optimizer_step_post_hook(after_optimizer)
    os.register_at_fork(after_in_child=HOOKS.forget)

"""Finds the functions that are steps of loading, by following the calls for a few samples."""

from __future__ import annotations

import gc
import inspect
import sys
import threading
import types
from typing import Any

from . import steps
from .steps import Step

# Following calls is slow, so it ends with the first new sample after this many.
ENOUGH_CALLS = 20_000
# A sample's outermost call is no deeper below the fetch than this.
SAMPLE_DEPTH = 3


def arguments_of(frame: types.FrameType) -> tuple[Any, ...]:
    code, values = frame.f_code, frame.f_locals
    named = tuple(values.get(name) for name in code.co_varnames[: code.co_argcount])
    if code.co_flags & inspect.CO_VARARGS:
        return named + tuple(values.get(code.co_varnames[code.co_argcount + code.co_kwonlyargcount], ()))
    return named


class Discovery:
    def __init__(self, outermost: Step) -> None:
        self.codes: set[types.CodeType] = set()
        # The step that each open call is, or is a part of.
        self.stack = [outermost]
        self.shallow: set[types.CodeType] = set()
        self.calls = 0
        # The acquire methods of multiprocessing's locks that were called. They are built in, so they have no code.
        self.acquires: dict[int, Any] = {}
        # The most other threads that there were while this one waited for any.
        self.awaited_threads = 0

    def __enter__(self) -> Discovery:
        self.previous = sys.getprofile()
        sys.setprofile(self.follow)
        return self

    def __exit__(self, *_: Any) -> None:
        sys.setprofile(self.previous)

    def follow(self, frame: types.FrameType, event: str, argument: Any) -> None:
        try:
            if event == "return" and len(self.stack) > 1:
                self.stack.pop()
            elif event == "call":
                self.enter(frame)
            elif event == "c_call" and argument.__name__ == "acquire" and type(argument.__self__).__name__ == "SemLock":
                self.acquires[id(argument)] = argument
        except Exception:  # it would be raised in the user's code
            sys.setprofile(self.previous)

    def enter(self, frame: types.FrameType) -> None:
        code, outer = frame.f_code, self.stack[-1]
        self.calls += 1
        if len(self.stack) <= SAMPLE_DEPTH:
            if code in self.shallow and self.calls > ENOUGH_CALLS:
                sys.setprofile(self.previous)
            self.shallow.add(code)
        module = frame.f_globals.get("__name__") or ""
        if module == "threading" and code.co_name in ("wait", "join"):  # futures, queues and pools all end up here
            self.awaited_threads = max(self.awaited_threads, 1, threading.active_count() - 1)
        step = steps.classify(code, module, arguments_of(frame))
        if step is not None and steps.is_apart(step, outer):
            self.codes.add(code)
            outer = step
        self.stack.append(outer)

    def functions(self) -> list[types.FunctionType]:
        holders = gc.get_referrers(*self.codes) if self.codes else []
        return [holder for holder in holders if isinstance(holder, types.FunctionType) and holder.__code__ in self.codes]

    def lock_attributes(self) -> list[dict[str, Any]]:
        """Gives the attributes of the locks and shared values whose acquire was called."""
        holders = gc.get_referrers(*self.acquires.values()) if self.acquires else []
        candidates = [holder if isinstance(holder, dict) else getattr(holder, "__dict__", {}) for holder in holders]
        return [attributes for attributes in candidates if id(attributes.get("acquire")) in self.acquires]

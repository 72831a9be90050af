"""Calls back when the job has imported a module."""

from __future__ import annotations

import importlib.util
import sys
from typing import Any, Callable

from . import events


class Watcher:
    """A finder that leaves the finding to the others, and adds a step to the loading."""

    def __init__(self) -> None:
        self.callbacks: dict[str, Callable[[Any], None]] = {}
        self.searching: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.callbacks or name in self.searching:
            return None
        self.searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            self.follow(spec.loader, name)
        return spec

    def follow(self, loader: Any, name: str) -> None:
        execute = loader.exec_module

        def exec_module(module: Any) -> None:
            execute(module)
            if module.__name__ == name:  # one loader may serve a whole archive
                self.call_back(name, module)

        loader.exec_module = exec_module

    def call_back(self, name: str, module: Any) -> None:
        try:
            self.callbacks[name](module)
        except Exception:
            events.write_fault()


WATCHER = Watcher()


def when_imported(name: str, callback: Callable[[Any], None]) -> None:
    WATCHER.callbacks[name] = callback
    if name in sys.modules:
        WATCHER.call_back(name, sys.modules[name])
    if WATCHER not in sys.meta_path:
        sys.meta_path.insert(0, WATCHER)

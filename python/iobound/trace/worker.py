"""What the hook does in a loader's workers. It travels there as their worker_init_fn, however they are started."""

from __future__ import annotations

from typing import Any, Callable

from torch.utils.data import get_worker_info

from . import changes
from .patches import Patches


class SetUp:
    def __init__(self, users_own: Callable[[int], None] | None, change: str, options: dict[str, Any]) -> None:
        self.users_own = users_own
        self.change = change
        self.options = options
        self.patches = Patches()

    def __call__(self, worker: int) -> None:
        if self.users_own is not None:
            self.users_own(worker)
        self.apply(get_worker_info().dataset)

    def apply(self, dataset: Any) -> None:
        changes.apply(self.change, self.patches, dataset, self.options)

    def undo(self) -> None:
        self.patches.undo()

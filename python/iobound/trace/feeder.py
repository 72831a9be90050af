"""Decides what each of the job's loaders gives, once the job is being driven."""

from __future__ import annotations

from typing import Any, Callable

from torch.utils.data.dataloader import _BaseDataLoaderIter

from .listener import INSIDE
from .loaders import Track
from .replay import Replay

# A loader that has given no batch for this many steps has been replaced, by a script that builds one for each epoch.
REPLACED_AFTER_STEPS = 4


class Handle(_BaseDataLoaderIter):  # type: ignore[misc]
    """What the job gets for a new epoch of its training loader. It has no workers, since the driver gives the batches."""

    def __init__(self, loader: Any, begin_epoch: Callable[[], None]) -> None:
        self._index_sampler = loader._index_sampler
        self.begin_epoch = begin_epoch

    def _reset(self, *_: Any, **__: Any) -> None:
        self.begin_epoch()


def take_over(iterator: Any, begin_epoch: Callable[[], None]) -> None:
    """Keeps the job from restarting or ending the workers of an iterator. With persistent workers, a reset is a new epoch."""
    iterator._reset = only_for_the_hook(iterator._reset, begin_epoch)
    if hasattr(iterator, "_shutdown_workers"):
        iterator._shutdown_workers = only_for_the_hook(iterator._shutdown_workers, lambda: None)


def only_for_the_hook(method: Callable[..., None], for_the_job: Callable[[], None]) -> Callable[..., None]:
    def guarded(*args: Any, **kwargs: Any) -> None:
        if INSIDE.active:
            method(*args, **kwargs)
        else:
            for_the_job()

    return guarded


class OtherLoaders:
    """The job's loaders beside the main one. Those that it trains on are replayed along with that."""

    def __init__(self) -> None:
        self.replays: dict[Track, Replay] = {}

    def fetch(self, track: Track, next_batch: Callable[[], Any], replaying: bool) -> Any:
        replay = self.replays.setdefault(track, Replay())
        if replaying and replay.kept:
            return replay.next()
        batch = next_batch()
        if not replay.kept:
            replay.offer(batch)
        return batch


def replaces(new: Track, main: Track) -> bool:
    is_like = type(new.loader.dataset) is type(main.loader.dataset)
    return is_like and new.step_at_fetch - main.step_at_fetch >= REPLACED_AFTER_STEPS

"""Times the steps of a training script's loader by hand, in its own workers, and prints the share of each.

The data set must keep a Compose in `transform`. What it does outside of that counts as reading and decoding.
"""

import collections
import itertools
import sys
import time
from collections.abc import Callable
from typing import Any

import script
from torch.utils.data import DataLoader

LEAST_SECONDS = 3
SAMPLE, COLLATE, REST = "sample", "collate", "read and decode"

seconds: dict[str, float] = collections.defaultdict(float)
real_iter = DataLoader.__iter__


def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        start = time.perf_counter()
        value = function(*args)
        seconds[name] += time.perf_counter() - start
        return value

    return call


def add_timers(loader: Any) -> list[str]:
    """Each batch then comes with its seconds. Gives the transforms' names."""
    dataset, collate = loader.dataset, timed(COLLATE, loader.collate_fn)
    names = [type(step).__name__ for step in dataset.transform.transforms]
    dataset.transform.transforms = list(map(timed, names, dataset.transform.transforms))
    type(dataset).__getitem__ = timed(SAMPLE, type(dataset).__getitem__)

    def collate_with_seconds(samples: Any) -> Any:
        batch = collate(samples)
        spent = dict(seconds)
        seconds.clear()
        return batch, spent

    loader.collate_fn = collate_with_seconds
    return names


def time_steps(loader: Any) -> None:
    names = add_timers(loader)
    script.answer("ready")
    script.await_turn()
    workers = max(1, loader.num_workers)
    sums: dict[str, float] = collections.defaultdict(float)
    # A worker's first batch is slower, and is left out.
    for _, spent in itertools.islice(real_iter(loader), workers, None):
        for name, value in spent.items():
            sums[name] += value
        if sums[SAMPLE] > workers * LEAST_SECONDS:
            break
    sums[REST] = sums.pop(SAMPLE) - sum(sums[name] for name in set(names))
    script.answer({name: value / sum(sums.values()) for name, value in sums.items()})
    script.await_turn()


if __name__ == "__main__":
    DataLoader.__iter__ = time_steps
    script.run(sys.argv[1:])

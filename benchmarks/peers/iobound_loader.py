"""Images/sec that Python receives from iobound.Loader, as float32 on the CPU. Prints one JSON line."""

import argparse
import itertools
import json
import time
from collections.abc import Iterator
from typing import Any

import iobound

# More than the Loader makes ahead, so that no batch that was ready before the clock started counts.
WARM_UP_BATCHES = 16


def endless(loader: iobound.Loader) -> Iterator[tuple[Any, Any]]:
    """Goes from epoch to epoch as training does, so that the cost of a new epoch counts."""
    for epoch in itertools.count():
        loader.set_epoch(epoch)
        yield from loader


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("root")
    p.add_argument("--workers", type=int, default=2)
    p.add_argument("--batch", type=int, default=64)
    p.add_argument("--seconds", type=float, default=6)
    a = p.parse_args()
    with iobound.Loader(a.root, "train", a.batch, workers=a.workers) as loader:
        batches = endless(loader)
        for _ in range(WARM_UP_BATCHES):
            next(batches)
        received, start = 0, time.perf_counter()
        # As in a training loop, each batch is held until the next has come.
        for images, _ in batches:
            received += len(images)
            seconds = time.perf_counter() - start
            if seconds >= a.seconds:
                break
    print(json.dumps({"peer": "iobound.Loader", **vars(a), "images_per_sec": round(received / seconds, 1)}))


if __name__ == "__main__":
    main()

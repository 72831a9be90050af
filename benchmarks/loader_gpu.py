"""Trains real networks in bfloat16 on synthetic data, iobound.Loader and a stock DataLoader in turn, and prints a Markdown table.

It first checks that the Loader gives the same batches on the device as on the CPU.
Each turn starts a new loader and then ends it, since one that waits would fill its queue during another's turn.
"""

import argparse
import itertools
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from links import linked_copies
from speed import PEERS

import iobound

sys.path.insert(0, str(PEERS))
from iobound_loader import endless
from torch_loader import make_loader
from torch_train import Batch, make_step, rate

Step = Callable[[Batch], None]

TARGETS = {"resnet50": "92% of synthetic", "resnet18": "2.5x the DataLoader"}
DEFAULTS: dict[str, dict[str, float]] = {
    "cuda": {"batch": 256, "images": 50_000, "seconds": 4, "rounds": 3},
    "cpu": {"batch": 2, "images": 200, "seconds": 0.2, "rounds": 1},
}
# More than a Loader makes ahead, so that it has used each of its buffers again.
QUEUE_BATCHES = 16
# The two devices round differently. One level of 255 is about 0.017.
TOLERANCE = 1e-4


class Round(NamedTuple):
    """Images per second in training."""

    synthetic: float
    loader: float
    stock: float


def check_batches(a: argparse.Namespace, data: str, step: Step) -> None:
    """Trains on the batches and keeps them, so that a copy that comes late or overwrites one would show."""
    held = []
    with iobound.Loader(data, "train", a.batch, workers=a.workers, device=a.device) as loader:
        for batch in itertools.islice(endless(loader), QUEUE_BATCHES):
            step(batch)
            held.append(batch)
    largest = 0.0
    with iobound.Loader(data, "train", a.batch, workers=a.workers) as loader:
        for number, ((images, labels), (right_images, right_labels)) in enumerate(zip(held, endless(loader))):
            if images.device.type != a.device or labels.device.type != a.device:
                sys.exit(f"batch {number} is not on {a.device}")
            difference = float((images.cpu() - right_images).abs().max())
            if not torch.equal(labels.cpu(), right_labels):
                sys.exit(f"batch {number} has other labels on {a.device} than on the CPU")
            if not difference <= TOLERANCE:  # also for NaN
                sys.exit(f"batch {number} on {a.device} differs from the CPU's by up to {difference:.2g}")
            largest = max(largest, difference)
    print(f"{len(held)} batches on {a.device} equal those on the CPU (the largest difference is {largest:.1g}).", flush=True)


def skip_queue(batches: Iterator[Batch], count: int, step: Step) -> None:
    """Trains on the first batches before the clock starts, since a loader makes those ahead."""
    for batch in itertools.islice(batches, count):
        step(batch)


def synthetic_rate(a: argparse.Namespace, step: Step) -> float:
    batch = (torch.randn(a.batch, 3, 224, 224, device=a.device), torch.randint(1000, (a.batch,), device=a.device))
    return rate(itertools.repeat(batch), step, 3, a.seconds / 2)


def loader_rate(a: argparse.Namespace, data: str, step: Step) -> float:
    with iobound.Loader(data, "train", a.batch, drop_last=True, workers=a.workers, device=a.device) as loader:
        batches = endless(loader)
        skip_queue(batches, QUEUE_BATCHES, step)
        return rate(batches, step, 1, a.seconds)


def stock_rate(a: argparse.Namespace, data: str, step: Step) -> float:
    """The workers end when the iterator goes. Each makes two batches ahead, and rate skips the second."""
    batches = iter(make_loader(data, "train", "pillow", "float32", a.workers, a.batch, pin=a.device == "cuda"))
    skip_queue(batches, a.workers, step)
    return rate(batches, step, a.workers, a.seconds)


def measure(a: argparse.Namespace, data: str, steps: dict[str, Step], deadline: float) -> dict[str, list[Round]]:
    rounds: dict[str, list[Round]] = {name: [] for name in steps}
    for number in range(1, a.rounds + 1):
        start = time.monotonic()
        for name, step in steps.items():
            rounds[name].append(Round(synthetic_rate(a, step), loader_rate(a, data, step), stock_rate(a, data, step)))
            print(f"round {number}, {name}: {rounds[name][-1]}", file=sys.stderr)
        now = time.monotonic()
        if now + (now - start) > deadline:
            break
    return rounds


def describe(values: list[float], form: str) -> str:
    return f"{form.format(statistics.median(values))} ({form.format(min(values))} to {form.format(max(values))})"


def print_table(rounds: dict[str, list[Round]]) -> None:
    print("| Network | Rounds | Synthetic | iobound.Loader | DataLoader | Loader / synthetic | Loader / DataLoader | Target |")
    print("|---|---:|---:|---:|---:|---:|---:|---|")
    for name, measured in rounds.items():
        rates = " | ".join(f"{statistics.median(column):,.0f}" for column in zip(*measured))
        share = describe([r.loader / r.synthetic for r in measured], "{:.0%}")
        gain = describe([r.loader / r.stock for r in measured], "{:.2f}x")
        print(f"| {name} | {len(measured)} | {rates} | {share} | {gain} | {TARGETS[name]} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="JPEG files, in a folder for each class")
    parser.add_argument("--device", choices=DEFAULTS, default="cuda", help="cpu is a tiny run that only tries this script")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--batch", type=int)
    parser.add_argument("--images", type=int, help="the length of an epoch")
    parser.add_argument("--seconds", type=float, help="the length of a turn")
    parser.add_argument("--rounds", type=int)
    parser.add_argument("--time-limit", type=float, default=160, help="start no further round that would end after so many seconds")
    parser.set_defaults(**DEFAULTS[parser.parse_args().device])
    a = parser.parse_args()
    if a.device == "cuda" and not torch.cuda.is_available():
        parser.error("this PyTorch finds no GPU; --device cpu tries the script without one")
    return a


def main() -> None:
    a = parse_arguments()
    deadline = time.monotonic() + a.time_limit
    torch.backends.cudnn.benchmark = True
    steps = {name: make_step(name, a.device) for name in TARGETS}
    with linked_copies(a.photos, a.images) as data:
        check_batches(a, data, steps["resnet18"])
        rounds = measure(a, data, steps, deadline)
    device = torch.cuda.get_device_name() if a.device == "cuda" else "CPU"
    print(f"{device}, {a.workers} workers, batches of {a.batch}, PyTorch {torch.__version__}. Medians in img/s (the range).\n")
    print_table(rounds)


if __name__ == "__main__":
    main()

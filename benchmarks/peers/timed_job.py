"""Runs a training script without iobound, prints its steps per second after a warm-up, and ends it.

With --synthetic, every DataLoader gives one batch of noise for ever, and has no workers.
"""

import argparse
import os
import runpy
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader


class Clock:
    """Times whole rounds of the workers, from one optimizer step to another."""

    def __init__(self, warm_up: int, round_steps: int, seconds: float) -> None:
        self.warm_up = warm_up
        self.round_steps = round_steps
        self.seconds = seconds
        self.steps = 0
        self.start = 0.0

    def step(self, *_: Any) -> None:
        self.steps += 1
        timed = self.steps - self.warm_up
        if timed == 0:
            self.start = now()
        elif timed > 0 and timed % self.round_steps == 0 and time.perf_counter() - self.start > self.seconds:
            print("\nsteps/s", timed / (now() - self.start), flush=True)
            os.killpg(0, signal.SIGKILL)


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def noise_like(value: Any, pinned: bool) -> Any:
    if isinstance(value, dict):
        return {key: noise_like(inner, pinned) for key, inner in value.items()}
    if isinstance(value, (list, tuple)):
        return [noise_like(inner, pinned) for inner in value]
    if not isinstance(value, torch.Tensor):
        return value
    tensor = (torch.rand(value.shape) * 3).to(value.dtype) if value.ndim == 4 else value
    return tensor.pin_memory() if pinned else tensor


def synthetic_batches(loader: Any) -> Iterator[Any]:
    samples = [loader.dataset[0]] * (loader.batch_size or loader.batch_sampler.batch_size)
    batch = noise_like(loader.collate_fn(samples), loader.pin_memory and torch.cuda.is_available())
    while True:
        yield batch.copy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--synthetic", action="store_true")
    parser.add_argument("script", nargs=argparse.REMAINDER)
    a = parser.parse_args()
    os.setpgid(0, 0)
    if a.synthetic:
        DataLoader.__iter__ = synthetic_batches
    # The workers' first two rounds were made while the model warmed up.
    clock = Clock(10, 1, a.seconds) if a.synthetic else Clock(4 * max(a.workers, 2), max(a.workers, 1), a.seconds)
    register_optimizer_step_post_hook(clock.step)
    sys.argv = a.script
    sys.path[0] = os.path.dirname(os.path.abspath(a.script[0]))
    runpy.run_path(a.script[0], run_name="__main__")


if __name__ == "__main__":
    main()

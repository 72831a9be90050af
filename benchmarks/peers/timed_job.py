"""Runs a training script without iobound, prints its steps per second after a warm-up, and ends it."""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import script
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader
from torch.utils.data.dataloader import _MultiProcessingDataLoaderIter

# Kernels are tuned in the first steps.
TUNING_STEPS = 8


class Clock:
    """Times whole rounds of the workers, from one optimizer step to another."""

    def __init__(self, round_steps: int, seconds: float, after_turn: Callable[[], None]) -> None:
        self.round_steps = round_steps
        self.seconds = seconds
        self.after_turn = after_turn
        self.steps = -(TUNING_STEPS + round_steps + 2)
        self.start = 0.0

    def step(self, *_: Any) -> None:
        self.steps += 1
        if self.steps > 0 and self.steps % self.round_steps == 0 and time.perf_counter() - self.start > self.seconds:
            script.answer(self.steps / (now() - self.start))
            self.after_turn()
            self.steps = 0
        if self.steps == 0:
            self.start = now()


def now() -> float:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def drop_backlog() -> None:
    """Leaves out the batches that the workers made while kernels were tuned. A backlog that shrinks would pass for speed."""
    real = _MultiProcessingDataLoaderIter.__next__

    def next_batch(iterator: Any) -> Any:
        if iterator._num_yielded == TUNING_STEPS:
            _MultiProcessingDataLoaderIter.__next__ = real
            for _ in range(iterator._num_workers * iterator._prefetch_factor):
                real(iterator)
        return real(iterator)

    _MultiProcessingDataLoaderIter.__next__ = next_batch


def wait_at_first_loader() -> None:
    """Lets several runs do their imports at the same time, and their first steps one after another."""
    real = DataLoader.__init__

    def make(loader: Any, *args: Any, **kwargs: Any) -> None:
        DataLoader.__init__ = real
        script.answer("ready")
        script.await_turn()
        real(loader, *args, **kwargs)

    DataLoader.__init__ = make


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
    parser.add_argument("--synthetic", action="store_true", help="every DataLoader gives one batch of noise for ever, and has no workers")
    parser.add_argument("--turns", action="store_true", help="say when it is ready, and then take a turn for each line of input")
    parser.add_argument("script", nargs=argparse.REMAINDER)
    a = parser.parse_args()
    if a.synthetic:
        DataLoader.__iter__ = synthetic_batches
    if a.turns:
        wait_at_first_loader()
    drop_backlog()
    clock = Clock(1 if a.synthetic else max(a.workers, 1), a.seconds, script.await_turn if a.turns else script.end)
    register_optimizer_step_post_hook(clock.step)
    script.run(a.script)


if __name__ == "__main__":
    main()

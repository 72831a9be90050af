"""Real training on a GPU behind PyTorch's DataLoader. Prints one JSON line for each network."""

import argparse
import itertools
import json
import statistics
import time
from collections.abc import Callable, Iterator

import torch
import torchvision
from torch_loader import make_loader

Batch = tuple[torch.Tensor, torch.Tensor]


def make_step(name: str, device: str = "cuda") -> Callable[[Batch], None]:
    model = torchvision.models.get_model(name).to(device, memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step(batch: Batch) -> None:
        images, labels = (t.to(device, non_blocking=True) for t in batch)
        with torch.autocast(device, torch.bfloat16):
            logits = model(images.contiguous(memory_format=torch.channels_last))
            loss = torch.nn.functional.cross_entropy(logits, labels)
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        optimizer.step()

    return step


def wait_for_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def rate(batches: Iterator[Batch], step: Callable[[Batch], None], round_size: int, seconds: float) -> float:
    """Counts whole rounds of workers, after one that does not count."""
    for _ in range(round_size):
        step(next(batches))
    wait_for_gpu()
    images, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        for batch in itertools.islice(batches, round_size):
            step(batch)
            images += len(batch[0])
    wait_for_gpu()
    return round(images / (time.perf_counter() - start), 1)


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("root")
    p.add_argument("--models", nargs="+", default=["resnet50"], help="the fastest first")
    p.add_argument("--then", nargs="*", default=[], help="networks that fill the loader's queues: one turn each, at the end")
    p.add_argument("--workers", type=int, default=16)
    p.add_argument("--batch", type=int, default=256)
    p.add_argument("--seconds", type=float, default=15, help="the length of a turn")
    p.add_argument("--turns", type=int, default=2)
    a = p.parse_args()
    torch.backends.cudnn.benchmark = True
    synthetic = (torch.randn(a.batch, 3, 224, 224, device="cuda"), torch.randint(1000, (a.batch,), device="cuda"))
    steps = {name: make_step(name) for name in a.models + a.then}
    alone = {name: rate(itertools.repeat(synthetic), step, 3, 0.5) for name, step in steps.items()}
    batches = iter(make_loader(a.root, "train", "pillow", "float32", a.workers, a.batch, pin=True))
    # What was prefetched must not count. With the fastest network first, the queues do not fill again unless the GPU is the limit.
    for batch in itertools.islice(batches, 3 * a.workers):
        steps[a.models[0]](batch)
    # Taking turns spreads each network over more of the machine's drift.
    turns: dict[str, list[float]] = {name: [] for name in steps}
    for name in a.models * a.turns + a.then:
        turns[name].append(rate(batches, steps[name], a.workers, a.seconds))
    for name, rates in turns.items():
        print(json.dumps({"model": name, "synthetic": alone[name], "trained": statistics.mean(rates), "turns": rates}), flush=True)


if __name__ == "__main__":
    main()

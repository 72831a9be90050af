"""Images/sec of Hugging Face's datasets in a DataLoader, with the recipe train. Prints one JSON line."""

import argparse
import json
import time
from typing import Any

import datasets
import torch
from torchvision.transforms import v2

TRANSFORM = v2.Compose(
    [
        v2.RandomResizedCrop(224),
        v2.RandomHorizontalFlip(),
        v2.PILToTensor(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


def collate(rows: list[dict[str, Any]]) -> tuple[torch.Tensor, torch.Tensor]:
    images = [row["image"] if row["image"].mode == "RGB" else row["image"].convert("RGB") for row in rows]
    return torch.stack([TRANSFORM(image) for image in images]), torch.tensor([row["label"] for row in rows])


def make_loader(root: str, how: str, cache: str | None, workers: int, batch: int) -> torch.utils.data.DataLoader:
    """The loader never ends, so that no epoch's start is timed."""
    sampler = None
    if how == "streaming":
        # A shuffle buffer would only add to the cost.
        data = datasets.load_dataset(root, split="train", streaming=True).repeat(None)
    else:
        data = datasets.load_from_disk(root) if how == "load_from_disk" else datasets.load_dataset(root, split="train", cache_dir=cache)
        sampler = torch.utils.data.RandomSampler(data, num_samples=10**8)
    return torch.utils.data.DataLoader(data, batch_size=batch, sampler=sampler, num_workers=workers, collate_fn=collate)


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("root")
    p.add_argument("--how", choices=["load_dataset", "streaming", "load_from_disk"], default="load_dataset")
    p.add_argument("--cache", help="the folder in which load_dataset keeps its Arrow files")
    p.add_argument("--workers", type=int, default=2)
    p.add_argument("--batch", type=int, default=64)
    p.add_argument("--seconds", type=float, default=2)
    a = p.parse_args()
    datasets.disable_progress_bars()
    batches = iter(make_loader(a.root, a.how, a.cache, a.workers, a.batch))
    # Workers deliver in rounds, so only whole rounds are counted.
    round_size = max(a.workers, 1)
    for _ in range(2 * round_size):
        next(batches)
    images = 0
    start = time.perf_counter()
    while time.perf_counter() - start < a.seconds:
        images += sum(len(next(batches)[0]) for _ in range(round_size))
    rate = images / (time.perf_counter() - start)
    print(json.dumps({"peer": "datasets", **vars(a), "images_per_sec": round(rate, 1)}))


if __name__ == "__main__":
    main()

"""Trains one small network through iobound.Loader and through torchvision, for several seeds, and prints a Markdown table.

A seed gives both the same first weights, so differences are taken seed by seed. Each trained network is tested
through both loaders: if their pixels differed in a way that matters, it would do worse through the other one.
"""

import argparse
import json
import math
import statistics
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision import datasets, transforms

import iobound

Batch = tuple[torch.Tensor, torch.Tensor]
# A network's accuracy in percent, by the loader that trained it and then by the one that tested it.
Scores = dict[str, dict[str, float]]

STOCK, OURS = "torchvision", "iobound.Loader"
LOADERS = (STOCK, OURS)
BATCH = 64
WIDTHS = (16, 32, 64, 128)
# Student's t for a 95% interval, from 1 degree of freedom. With more than these, the last gives a slightly wide interval.
STUDENT_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131)


def make_loader(name: str, data: Path, recipe: str, size: int, seed: int = 0) -> Any:
    """The recipes train and val read the folders of the same names."""
    is_training = recipe == "train"
    if name == OURS:
        return iobound.Loader(data / recipe, recipe, BATCH, shuffle=is_training, drop_last=is_training, seed=seed, size=size)
    steps = {
        "train": [transforms.RandomResizedCrop(size), transforms.RandomHorizontalFlip()],
        "val": [transforms.Resize(round(size * 256 / 224)), transforms.CenterCrop(size)],
    }[recipe]
    steps += [transforms.ToTensor(), transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    folder = datasets.ImageFolder(data / recipe, transforms.Compose(steps))
    return torch.utils.data.DataLoader(folder, BATCH, shuffle=is_training, drop_last=is_training)


def make_network(classes: int) -> Any:
    layers = []
    for inputs, outputs in zip((3, *WIDTHS), WIDTHS):
        layers += [nn.Conv2d(inputs, outputs, 3, stride=2, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(WIDTHS[-1], classes))


def train(loader: Any, epochs: int) -> Any:
    network = make_network(len(loader.dataset.classes)).to(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
            schedule.step()
    return network.eval()


@torch.no_grad()
def accuracy(network: Any, batches: Iterable[Batch]) -> float:
    is_right = torch.cat([network(images).argmax(1) == labels for images, labels in batches])
    return 100 * float(is_right.float().mean())


def run_seed(a: argparse.Namespace, seed: int, tests: dict[str, list[Batch]]) -> Scores:
    scores = {}
    for name in LOADERS:
        torch.manual_seed(seed)
        network = train(make_loader(name, a.data, "train", a.size, seed), a.epochs)
        scores[name] = {tester: accuracy(network, batches) for tester, batches in tests.items()}
    return scores


def load_scores(path: Path, settings: dict[str, Any]) -> list[Scores]:
    saved = json.loads(path.read_text())
    if saved["settings"] != settings:
        sys.exit(f"{path} was made with {saved['settings']}, and this run has {settings}; name another file")
    return list(saved["seeds"])


def describe_spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.1f}% ± {statistics.stdev(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def describe_difference(ours: list[float], stock: list[float]) -> str:
    differences = [one - other for one, other in zip(ours, stock)]
    mean = statistics.mean(differences)
    t = STUDENT_T[min(len(differences) - 1, len(STUDENT_T)) - 1]
    margin = t * statistics.stdev(differences) / math.sqrt(len(differences))
    return f"{mean:+.1f} ({mean - margin:+.1f} to {mean + margin:+.1f})"


def print_table(seeds: list[Scores]) -> None:
    def column(trainer: str, tester: str) -> list[float]:
        return [scores[trainer][tester] for scores in seeds]

    print("Accuracy is the mean ± the standard deviation (the range). Differences are in points (the 95% interval).\n")
    print(f"| Tested through | Trained through {STOCK} | Trained through {OURS} | Difference |\n|---|---:|---:|---:|")
    for tester in LOADERS:
        stock, ours = column(STOCK, tester), column(OURS, tester)
        print(f"| {tester} | {describe_spread(stock)} | {describe_spread(ours)} | {describe_difference(ours, stock)} |")
    shifts = [describe_difference(column(trainer, OURS), column(trainer, STOCK)) for trainer in LOADERS]
    print(f"| Difference | {' | '.join(shifts)} | |")
    print(f"\nOnly {OURS} against only {STOCK}: {describe_difference(column(OURS, OURS), column(STOCK, STOCK))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="has train/ and val/, with a folder for each class")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--size", type=int, default=56)
    parser.add_argument("--results", type=Path, help="a JSON file that keeps finished seeds, so that a later run only adds to them")
    a = parser.parse_args()
    classes = datasets.folder.find_classes(a.data / "train")[0]
    if datasets.folder.find_classes(a.data / "val")[0] != classes:
        parser.error(f"train/ and val/ of {a.data} need the same class folders")

    settings = {"data": str(a.data.resolve()), "epochs": a.epochs, "size": a.size}
    seeds = load_scores(a.results, settings) if a.results and a.results.exists() else []
    tests = {name: list(make_loader(name, a.data, "val", a.size)) for name in LOADERS}
    for seed in range(len(seeds), a.seeds):
        seeds.append(run_seed(a, seed, tests))
        print(f"seed {seed}: " + ", ".join(f"{name} {seeds[-1][name][name]:.1f}%" for name in LOADERS), file=sys.stderr)
        if a.results:
            a.results.write_text(json.dumps({"settings": settings, "seeds": seeds}))

    if a.seeds < 2:
        sys.exit("the table needs --seeds of 2 or more")
    labels = torch.cat([labels for _, labels in tests[STOCK]])
    print(f"{a.seeds} seeds, {a.epochs} epochs at {a.size} x {a.size}, {len(classes)} classes, {len(labels):,} test images.")
    print(f"Always naming the largest class gives {labels.bincount().max() / len(labels):.1%}.")
    print_table(seeds[: a.seeds])


if __name__ == "__main__":
    main()

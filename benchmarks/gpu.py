"""Holds the engines of a GPU machine against their baselines, in interleaved rounds, and prints a Markdown table.

In each round an engine runs just before and just after its baseline, and its mean is compared
with that. The table gives the median of those ratios.
"""

import argparse
import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Callable

from speed import PEERS, TRIAL_SECONDS, TRIALS, run_at_once

LIBJPEG = "libjpeg-turbo alone, crop only, a process a CPU"
TORCHVISION = "PyTorch DataLoader, torchvision decoding"
PILLOW = "PyTorch DataLoader, Pillow"
NVJPEG = "nvJPEG's hardware decoder alone"
ROUND = [TORCHVISION, "fast", "turbo", LIBJPEG, "turbo", "fast", PILLOW, "nvjpeg", "hybrid", NVJPEG, "hybrid", "nvjpeg"]
ROWS = [
    ("turbo", LIBJPEG, "0.8x"),
    ("turbo", TORCHVISION, ""),
    ("turbo", PILLOW, ""),
    ("fast", "turbo", "1.35x"),
    ("nvjpeg", NVJPEG, "0.9x"),
    ("hybrid", NVJPEG, "1.45x"),
]


def make_programs(a: argparse.Namespace, libraries: set[str]) -> dict[str, Callable[[], float]]:
    def peer(command: list[str], copies: int = 1) -> Callable[[], float]:
        return lambda: sum(answer["images_per_sec"] for answer in run_at_once(command, copies))

    def engine(name: str) -> Callable[[], float]:
        def measure() -> float:
            command = [a.iobound, a.photos, "--test-io", "--json", "--recipe=train", "--pixels=float32", f"--engine={name}", "--gpus=0"]
            pipeline = run_at_once([*command, f"--trials={TRIALS}", f"--duration={TRIAL_SECONDS}s"])[0]["pipeline"]
            libraries.add(pipeline["library"])
            return float(pipeline["images_per_sec"])

        return measure

    cpus, files = len(os.sched_getaffinity(0)), f"{a.photos}/*/*.JPEG"
    torch = [sys.executable, str(PEERS / "torch_loader.py"), a.photos, f"--workers={cpus}", f"--seconds={TRIALS * TRIAL_SECONDS}"]
    return {
        LIBJPEG: peer([a.jpeg_floor, files], cpus),
        TORCHVISION: peer([*torch, "--decoder=torchvision"]),
        PILLOW: peer([*torch, "--decoder=pillow"]),
        NVJPEG: peer([a.nvjpeg_floor, files]),
        **{name: engine(name) for name in ("turbo", "fast", "nvjpeg", "hybrid")},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder a class, of .JPEG files")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--jpeg-floor", required=True, help="peers/jpeg_floor.c, compiled")
    parser.add_argument("--nvjpeg-floor", required=True, help="peers/nvjpeg_floor.cpp, compiled")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-dataloader", action="store_true", help="leave out the peers that take a third of the time")
    a = parser.parse_args()
    left_out = (TORCHVISION, PILLOW) if a.no_dataloader else ()
    names = [name for name in ROUND if name not in left_out]
    rows = [row for row in ROWS if row[1] not in left_out]

    libraries: set[str] = set()
    programs, rounds = make_programs(a, libraries), []
    for number in range(1, a.rounds + 1):
        rates = defaultdict(list)
        for name in names:
            rates[name].append(programs[name]())
            print(f"round {number}: {name}: {rates[name][-1]:,.0f} img/s", file=sys.stderr)
        rounds.append({name: statistics.mean(each) for name, each in rates.items()})

    print(f"{len(os.sched_getaffinity(0))} CPUs, {max(libraries, key=len)}, {a.rounds} rounds\n")
    print("| Engine | img/s | Baseline | img/s | Ratio | Range | Target |\n|---|---:|---|---:|---:|---:|---:|")
    for engine, baseline, target in rows:
        own, other = (statistics.median(one[name] for one in rounds) for name in (engine, baseline))
        ratios = [one[engine] / one[baseline] for one in rounds]
        ratio = f"{statistics.median(ratios):.2f}x | {min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| `{engine}` | {own:,.0f} | {baseline} | {other:,.0f} | {ratio} | {target} |")


if __name__ == "__main__":
    main()

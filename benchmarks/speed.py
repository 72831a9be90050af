"""Holds iobound against its peers, in interleaved rounds, and prints Markdown tables.

Shared machines drift by 10-25% within a minute, so each peer runs between two runs of iobound
and is compared with their mean. A table gives the median of those ratios.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PEERS = Path(__file__).parent / "peers"
BATCH = 64
TRIALS = 2
TRIAL_SECONDS = 2
TABLES = ["turbo", "fast", "sizes"]


@dataclass
class Peer:
    name: str
    target: str
    measure: Callable[[], float]
    rates: list[float] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)


@dataclass
class Row:
    """A peer, and the run of iobound that it is compared with."""

    peer: Peer
    own: Callable[[], float]
    own_rates: list[float] = field(default_factory=list)


def run_at_once(command: list[str], copies: int = 1) -> list[dict[str, Any]]:
    """Returns the JSON that each copy of a command prints."""
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in range(copies)]
    answers = []
    for process in running:
        output, errors = process.communicate()
        if process.returncode != 0:
            sys.exit(f"{' '.join(command)} failed:\n{errors}")
        answers.append(json.loads(output))
    return answers


def iobound(a: argparse.Namespace, engine: str, data: str, recipe: str = "train") -> Callable[[], float]:
    command = [a.iobound, data, "--test-io", "--json", f"--engine={engine}", f"--recipe={recipe}", "--pixels=float32"]
    command += [f"--workers={a.workers}", f"--batch-size={BATCH}", f"--trials={TRIALS}", f"--duration={TRIAL_SECONDS}s"]
    return lambda: float(run_at_once(command)[0]["pipeline"]["images_per_sec"])


def peer_rows(a: argparse.Namespace, engine: str) -> list[Row]:
    def total(command: list[str], copies: int = 1) -> float:
        return float(sum(answer["images_per_sec"] for answer in run_at_once(command, copies)))

    shared = [a.photos, f"--workers={a.workers}", f"--batch={BATCH}", f"--seconds={TRIALS * TRIAL_SECONDS}"]
    floor = [a.floor, f"{a.photos}/*/*.JPEG"]
    torch = [a.torch_python, str(PEERS / "torch_loader.py"), *shared]
    dali = Peer("DALI, CPU pipeline", "1.7x", lambda: total([a.dali_python, str(PEERS / "dali_loader.py"), *shared]))
    torchvision = Peer("PyTorch DataLoader, torchvision decoding", "3x", lambda: total([*torch, "--decoder=torchvision"]))
    if engine == "fast":
        dali.target, torchvision.target = "3x", "4x"
        peers = [Peer("Engine `turbo`", "1.4x", iobound(a, "turbo", a.photos)), dali, torchvision]
    else:
        peers = [
            Peer(f"libjpeg-turbo alone, crop only, {a.workers} processes at once", "0.8x", lambda: total(floor, a.workers)),
            Peer(f"libjpeg-turbo alone, crop only, one process times {a.workers}", "0.8x", lambda: a.workers * total(floor)),
            dali,
            torchvision,
            Peer("PyTorch DataLoader, Pillow", "3x", lambda: total([*torch, "--decoder=pillow"])),
        ]
    own = iobound(a, engine, a.photos)
    return [Row(peer, own) for peer in peers if a.dali_python or peer is not dali]


def size_rows(a: argparse.Namespace) -> list[Row]:
    if not os.path.isdir(a.sizes):
        subprocess.run([a.torch_python, str(PEERS.parent / "sizes.py"), a.photos, a.sizes], check=True)

    def row(name: str, folder: str, recipe: str, target: str) -> Row:
        turbo, fast = (iobound(a, engine, f"{a.sizes}/{folder}", recipe) for engine in ("turbo", "fast"))
        return Row(Peer(f"Engine `turbo`, {name}", target, turbo), fast)

    return [row("12 megapixels", "large", "train", "1.2x"), row("256 px", "256", "train", "1.2x"), row("28x28", "28", "none", "1x")]


def measure(rows: list[Row], rounds: int) -> None:
    """Where neighbouring rows have the same command of iobound's, one run of it serves both."""
    last_run, last_rate = None, 0.0
    for number in range(1, rounds + 1):
        for row in rows:
            before = last_rate if last_run is row.own else row.own()
            row.peer.rates.append(row.peer.measure())
            last_run, last_rate = row.own, row.own()
            row.own_rates.append(statistics.mean([before, last_rate]))
            row.peer.ratios.append(row.own_rates[-1] / row.peer.rates[-1])
        print(f"round {number}: " + "  ".join(f"{row.peer.ratios[-1]:.2f}x" for row in rows), file=sys.stderr)


def print_table(engine: str, rows: list[Row]) -> None:
    print(f"\n| Peer | img/s | `{engine}`, img/s | Ratio | Range | Target |\n|---|---:|---:|---:|---:|---:|")
    for row in rows:
        peer = row.peer
        rates = f"{statistics.median(peer.rates):,.0f} | {statistics.median(row.own_rates):,.0f}"
        ratio = f"{statistics.median(peer.ratios):.2f}x | {min(peer.ratios):.2f} to {max(peer.ratios):.2f}"
        print(f"| {peer.name} | {rates} | {ratio} | {peer.target} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder a class, of .JPEG files")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--floor", required=True, help="peers/jpeg_floor.c, compiled")
    parser.add_argument("--torch-python", required=True)
    parser.add_argument("--dali-python", help="without it, DALI is left out")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES, help="an engine against its peers, or both on other sizes")
    parser.add_argument("--sizes", default="build/sizes", help="the folder of those other sizes, which is written if it is absent")
    a = parser.parse_args()

    version = subprocess.run([a.iobound, "--version"], check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    print(f"{version}, {a.workers} workers, {a.rounds} rounds")
    for table in a.tables:
        rows = size_rows(a) if table == "sizes" else peer_rows(a, table)
        measure(rows, a.rounds)
        print_table("fast" if table == "sizes" else table, rows)


if __name__ == "__main__":
    main()

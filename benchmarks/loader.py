"""Compares the batches that Python receives from iobound.Loader with its peers, and prints Markdown tables.

As in speed.py, each peer runs between two runs of the Loader and is compared with their mean.
Memory is measured in runs of its own, since reading it slows a process down.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from links import linked_copies
from processes import tree_pss
from speed import BATCH, PEERS, Peer, run_at_once

PACKAGE = Path(__file__).resolve().parent.parent / "python"
# The Loader takes the first of these that the program and the machine have.
ENGINES = ("fast", "turbo", "go")
MEMORY_PERIOD_SECONDS = 0.05


def loaders_engine(iobound: str, data: str) -> str:
    for engine in ENGINES:
        command = [iobound, data, "--test-io", f"--engine={engine}", "--trials=1", "--duration=200ms"]
        trial = subprocess.run(command, capture_output=True, text=True)
        if trial.returncode == 0:
            return engine
    sys.exit(f"{' '.join(command)} failed:\n{trial.stderr}")


def peak_pss(command: list[str]) -> int:
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, tree_pss(process.pid))
            time.sleep(MEMORY_PERIOD_SECONDS)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed")
    return peak


def rate(command: list[str]) -> float:
    answer = run_at_once(command)[0]
    return float(answer.get("pipeline", answer)["images_per_sec"])


def alternate(loader: list[str], peers: list[Peer], rounds: int) -> list[float]:
    """Fills in the peers' rates and ratios, and returns the Loader's rates."""
    own = [rate(loader)]
    for number in range(1, rounds + 1):
        for peer in peers:
            peer.rates.append(peer.measure())
            own.append(rate(loader))
            peer.ratios.append(statistics.mean(own[-2:]) / peer.rates[-1])
        print(f"round {number}: " + "  ".join(f"{peer.ratios[-1]:.2f}x" for peer in peers), file=sys.stderr)
    return own


def print_rates(own: list[float], peers: list[Peer]) -> None:
    print("| | img/s | The Loader's ratio | Range | Target |\n|---|---:|---:|---:|---:|")
    print(f"| iobound.Loader | {statistics.median(own):,.0f} | | | |")
    for peer in peers:
        ratio = f"{statistics.median(peer.ratios):.2f}x | {min(peer.ratios):.2f} to {max(peer.ratios):.2f}"
        print(f"| {peer.name} | {statistics.median(peer.rates):,.0f} | {ratio} | {peer.target} |")


def print_memory(commands: dict[str, list[str]]) -> None:
    print("\n| | Peak PSS of all processes |\n|---|---:|")
    for name, command in commands.items():
        print(f"| {name} | {peak_pss(command) / 1e6:,.0f} MB |")


def compare(a: argparse.Namespace, data: str) -> None:
    shared = [data, f"--workers={a.workers}", f"--batch={BATCH}", f"--seconds={a.seconds}"]
    loader = [a.torch_python, str(PEERS / "iobound_loader.py"), *shared]
    stock = [a.torch_python, str(PEERS / "torch_loader.py"), *shared]
    engine = loaders_engine(a.iobound, data)
    pipeline = [a.iobound, data, "--test-io", "--json", f"--engine={engine}", "--recipe=train", "--pixels=float32"]
    pipeline += [f"--workers={a.workers}", f"--batch-size={BATCH}", "--trials=1", f"--duration={a.seconds}s"]
    peers = [
        Peer(f"The pipeline alone, engine {engine}", "0.9x", lambda: rate(pipeline)),
        Peer("PyTorch DataLoader, Pillow", "3x", lambda: rate(stock)),
    ]
    if a.dali_python:
        peers.append(Peer("DALI, CPU pipeline", "1.7x", lambda: rate([a.dali_python, str(PEERS / "dali_loader.py"), *shared])))

    cpu = run_at_once(pipeline)[0]["host"].get("cpu_model", "")
    own = alternate(loader, peers, a.rounds)
    print(f"{a.workers} workers, {cpu}, batches of {BATCH}, {a.rounds} rounds of {a.seconds:g} s\n")
    print_rates(own, peers)
    only_torch = [a.torch_python, "-c", "import time, torch; time.sleep(0.5)"]
    print_memory({"iobound.Loader": loader, "PyTorch DataLoader, Pillow": stock, "Python with only PyTorch imported": only_torch})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="JPEG files, in a folder for each class")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--torch-python", required=True)
    parser.add_argument("--dali-python", help="without it, DALI is left out")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--images", type=int, default=10_000, help="the length of an epoch")
    parser.add_argument("--seconds", type=float, default=3, help="the length of a run")
    parser.add_argument("--rounds", type=int, default=6)
    a = parser.parse_args()
    # The Loader must be this clone's, on the program that it is compared with.
    os.environ.update(PYTHONPATH=str(PACKAGE), IOBOUND_BINARY=a.iobound)
    with linked_copies(a.photos, a.images) as data:
        compare(a, data)


if __name__ == "__main__":
    main()

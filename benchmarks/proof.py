"""Holds iobound's predictions against real training on this machine's GPU, and prints a Markdown table.

For each number of workers it trains, runs iobound on each network, and trains again. The truth is
the mean of the two. Each number of workers is saved, and the table has all that were saved.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

TRAIN = Path(__file__).parent / "peers" / "torch_train.py"
NETWORKS = ["resnet18", "resnet50", "vit_b_16"]
# The case that is clearly GPU-bound.
HEAVY_NETWORK, HEAVY_WORKERS = "vit_l_16", 16
# Training at this share of its rate on synthetic data is GPU-bound.
FED_SHARE = 0.9


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def measure(a: argparse.Namespace, workers: int) -> list[dict[str, Any]]:
    heavy = [HEAVY_NETWORK] * (workers == HEAVY_WORKERS)
    train = [sys.executable, str(TRAIN), a.photos, f"--workers={workers}", f"--seconds={a.seconds}", f"--turns={a.turns}"]
    train += ["--models", *NETWORKS, "--then", *heavy]
    # Short trials and no sweep save time on the pipeline. A trial of the DataLoader is still a whole round of its workers.
    predict = [a.iobound, "run", a.photos, "--json", f"--python={sys.executable}", "--gpus=0", "--loader=torch"]
    predict += [f"--loader-workers={workers}", f"--workers={os.cpu_count()}", "--duration=0.5s", "--trials=12", "--cache=warm"]
    before = output(train).splitlines()
    print(*before, sep="\n", file=sys.stderr)
    results = [output([*predict, f"--network={network}", f"--out={a.out}/{network}-{workers}"]) for network in NETWORKS + heavy]
    after = output(train).splitlines()
    print(*after, sep="\n", file=sys.stderr)
    return [
        {"workers": workers, "truths": [json.loads(b), json.loads(c)], "result": json.loads(r)} for b, r, c in zip(before, results, after)
    ]


def print_table(cases: list[dict[str, Any]]) -> None:
    print("| Network | Workers | Loader alone | Demand | Predicted | Trained, twice | Apart | Error | Verdict | Real limit |")
    print("|---|---:|---:|---:|---:|---:|---:|---:|---|---|")
    errors, spreads, wrong = [], [], 0
    for case in sorted(cases, key=lambda case: (case["truths"][0]["model"], case["workers"])):
        result, first, second = case["result"], *(truth["trained"] for truth in case["truths"])
        trained, verdict = (first + second) / 2, result["verdict"]
        errors.append(verdict["predicted_images_per_sec"] / trained - 1)
        spreads.append(abs(first - second) / trained)
        limit = "GPU" if trained >= FED_SHARE * statistics.mean(truth["synthetic"] for truth in case["truths"]) else "data"
        wrong += verdict["bound"] != "unclear" and (verdict["bound"] == "gpu") != (limit == "GPU")
        rates = [result["loader"]["images_per_sec"], result["demand"]["images_per_sec"], verdict["predicted_images_per_sec"]]
        cells = [
            f"`{result['demand']['network']}`",
            str(case["workers"]),
            *(f"{rate:,.0f}" for rate in rates),
            f"{first:,.0f} and {second:,.0f}",
        ]
        print("|", " | ".join([*cells, f"{spreads[-1]:.1%}", f"{errors[-1]:+.1%}", f"`{verdict['bound']}`", limit]), "|")
    sizes = [abs(error) for error in errors]
    print(f"\nMedian error {statistics.median(sizes):.1%}, worst {max(sizes):.1%}, wrong sides {wrong}.")
    print(f"The truth repeats within {statistics.median(spreads):.1%} in the median case and {max(spreads):.1%} in the worst.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder a class of JPEG files")
    parser.add_argument("--iobound", default="bin/iobound")
    parser.add_argument("--workers", nargs="*", type=int, default=[4, 8, 16], help="measure only these; none prints the table again")
    parser.add_argument("--seconds", type=float, default=14, help="the length of a turn of training")
    parser.add_argument("--turns", type=int, default=2, help="turns for each network, before and again after")
    parser.add_argument("--out", type=Path, default=Path("build/proof"))
    a = parser.parse_args()
    a.out.mkdir(parents=True, exist_ok=True)
    for workers in a.workers:
        (a.out / f"workers-{workers}.json").write_text(json.dumps(measure(a, workers)))
    print_table([case for path in a.out.glob("workers-*.json") for case in json.loads(path.read_text())])


if __name__ == "__main__":
    main()

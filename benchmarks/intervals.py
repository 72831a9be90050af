"""Repeats a default run, and counts how often each run's interval holds the next run's rate."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--pairs", type=int, default=40)
    parser.add_argument("--gpu-rate", default="10000", help="one that is clearly above the machine's")
    a = parser.parse_args()

    results: list[dict[str, Any]] = []
    seconds = []
    with tempfile.TemporaryDirectory() as out:
        for _ in range(a.pairs + 1):
            start = time.perf_counter()
            command = [a.iobound, "run", a.photos, "--json", f"--gpu-rate={a.gpu_rate}", f"--out={out}"]
            results.append(json.loads(subprocess.run(command, check=True, capture_output=True, text=True).stdout))
            seconds.append(time.perf_counter() - start)
            pipeline = results[-1]["pipeline"]
            low, high = pipeline["interval"]
            print(f"{pipeline['images_per_sec']:,.0f} img/s ({low:,.0f} to {high:,.0f}) in {seconds[-1]:.1f} s", file=sys.stderr)

    print("| Rate | The next run's lay inside | Median half-width | Least and most, img/s |\n|---|---:|---:|---:|")
    for name, rates in ("pipeline", [r["pipeline"] for r in results]), ("storage", [r["storage"]["warm"] for r in results]):
        held = sum(one["interval"][0] <= after["images_per_sec"] <= one["interval"][1] for one, after in zip(rates, rates[1:]))
        width = statistics.median((one["interval"][1] - one["interval"][0]) / 2 / one["images_per_sec"] for one in rates)
        each = [one["images_per_sec"] for one in rates]
        print(f"| {name} | {held} of {a.pairs} | ±{width:.0%} | {min(each):,.0f} and {max(each):,.0f} |")
    verdicts = sorted({r["verdict"]["bound"] for r in results})
    print(f"\nA run took {statistics.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f}). Verdicts: {', '.join(verdicts)}.")


if __name__ == "__main__":
    main()

"""Runs two builds of iobound in alternation on one command line, and prints how they compare.

Each goes first every other time. The ratio is the geometric mean over the pairs, with its 95% interval.
"""

import argparse
import json
import math
import statistics
import subprocess
import time
from collections.abc import Callable


def speed(binary: str, line: list[str], by_time: bool) -> float:
    """Gives the pipeline's images/sec, or runs per second."""
    start = time.perf_counter()
    output = subprocess.run([binary, *line, "--json"], check=True, capture_output=True, text=True).stdout
    return 1 / (time.perf_counter() - start) if by_time else float(json.loads(output)["pipeline"]["images_per_sec"])


def in_turns(old: Callable[[], float], new: Callable[[], float], pairs: int) -> tuple[list[float], list[float]]:
    olds: list[float] = []
    news: list[float] = []
    turns = [(old, olds), (new, news)]
    for _ in range(pairs):
        for measure, speeds in turns:
            speeds.append(measure())
        turns.reverse()
    return olds, news


def times_as_fast(olds: list[float], news: list[float]) -> str:
    logs = [math.log(new / old) for old, new in zip(olds, news)]
    mean = statistics.mean(logs)
    half = 1.96 * statistics.stdev(logs) / math.sqrt(len(logs))
    return f"{math.exp(mean):.3f} times as fast ({math.exp(mean - half):.3f} to {math.exp(mean + half):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("line", nargs="+", help="iobound's arguments, after --")
    parser.add_argument("--pairs", type=int, default=30, help="the interval is too narrow below about 20")
    parser.add_argument("--time", action="store_true", help="compare the wall time, and not the pipeline's rate")
    a = parser.parse_args()

    olds, news = in_turns(lambda: speed(a.old, a.line, a.time), lambda: speed(a.new, a.line, a.time), a.pairs)
    old, new = statistics.median(olds), statistics.median(news)
    medians = f"{1 / old:.3g} s and {1 / new:.3g} s" if a.time else f"{old:,.0f} and {new:,.0f} img/s"
    print(f"{medians}: the new one is {times_as_fast(olds, news)}")


if __name__ == "__main__":
    main()

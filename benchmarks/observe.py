"""Times a training script with and without `iobound run --observe`, in alternation, and prints what watching costs.

The script's arguments name its data as {data} and its workers as {workers}. It must take one optimizer step per batch.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from compare import in_turns, times_as_fast
from links import link_splits
from plain_run import PlainRun, fill


class Side:
    """The runs with one launcher."""

    def __init__(self, launcher: list[str], words: list[str]) -> None:
        self.launcher = launcher
        self.words = words
        self.seconds: list[float] = []

    def run(self) -> float:
        start = time.perf_counter()
        with PlainRun("timed_job.py", self.words, self.launcher) as run:
            rate = float(run.answer())
        self.seconds.append(time.perf_counter() - start)
        print("watched" if self.launcher else "alone", f"{rate:.3f} steps/s", file=sys.stderr)
        return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of class folders")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--images", type=int, default=10_000, help="the length of an epoch")
    parser.add_argument("--seconds", type=float, default=5, help="the timed part of each run")
    parser.add_argument("--pairs", type=int, default=30, help="the interval is too narrow below about 20")
    parser.add_argument("script", nargs="+", help="after --, the script and its arguments")
    a = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data"), Path(folder, "out")
        link_splits(a.photos, data, a.images)
        words = [f"--workers={a.workers}", f"--seconds={a.seconds}", *fill(a.script, data, a.workers)]
        alone = Side([], words)
        watched = Side([a.iobound, "run", "--observe", f"--out={out}", "--"], words)
        without, under = in_turns(alone.run, watched.run, a.pairs)
        if not (out / "result.json").exists():
            raise SystemExit("iobound wrote no result, so it may not have watched the job")
    # Both sides train for the same time, so the difference is iobound's start and its reports.
    added = statistics.median(watched.seconds) - statistics.median(alone.seconds)
    print(f"Alone, the job takes {statistics.median(without):.1f} steps/s. Watched, it is {times_as_fast(without, under)}.")
    print(f"Starting and reporting add {added:.1f} s.")


if __name__ == "__main__":
    main()

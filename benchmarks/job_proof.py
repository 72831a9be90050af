"""Holds what iobound says of a training script against the same script run without it, and prints a row of a Markdown table.

The script's arguments name its data as {data} and its workers as {workers}. It must take one optimizer step per batch.
The best of the fixes that need no edit to it, smaller images or other workers, is really applied.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TIMED_JOB = Path(__file__).parent / "peers" / "timed_job.py"


def link_photos(photos: Path, data: Path, copies: int) -> None:
    """Makes an ImageFolder whose epoch outlasts a measurement."""
    for photo in photos.resolve().glob("*/*"):
        for split, count in (("train", copies), ("val", 1)):
            folder = data / split / photo.parent.name
            folder.mkdir(parents=True, exist_ok=True)
            for copy in range(count):
                (folder / f"{copy}-{photo.name}").symlink_to(photo)


def time_job(launcher: list[str], words: list[str]) -> float:
    """Gives a script's steps per second. The words are timed_job.py's arguments."""
    done = subprocess.run([*launcher, sys.executable, str(TIMED_JOB), *words], capture_output=True, text=True)
    if "\nsteps/s " not in done.stdout:
        raise SystemExit(done.stderr)
    return float(done.stdout.split("\nsteps/s ")[1].split()[0])


class Job:
    def __init__(self, a: argparse.Namespace, folder: Path) -> None:
        self.a = a
        self.folder = folder
        link_photos(a.photos, folder / "data", a.copies)

    def words(self, data: str, workers: int) -> list[str]:
        return [word.format(data=self.folder / data, workers=workers) for word in self.a.script]

    def trace(self) -> tuple[dict[str, Any], float, float]:
        """Also gives the seconds from iobound's start to its verdict, and to its end."""
        command = [self.a.iobound, "run", f"--out={self.a.out}", "--", sys.executable, *self.words("data", self.a.workers)]
        start, verdict_seconds = time.perf_counter(), 0.0
        with subprocess.Popen(command, stdout=sys.stderr, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr or ():
                print(f"{time.perf_counter() - start:.0f} s: {line}", end="", file=sys.stderr)
                if "Looking closer" in line:
                    verdict_seconds = time.perf_counter() - start
        if run.returncode:
            raise SystemExit(run.returncode)
        return json.loads((self.a.out / "result.json").read_text()), verdict_seconds, time.perf_counter() - start

    def steps_per_second(self, data: str, workers: int, *flags: str) -> float:
        rate = time_job([], [f"--workers={workers}", f"--seconds={self.a.seconds}", *flags, *self.words(data, workers)])
        print(data, workers, *flags, f"{rate:.3f} steps/s", file=sys.stderr)
        return rate

    def with_fix(self, fix: dict[str, Any]) -> float:
        if fix["name"] == "workers":
            return self.steps_per_second("data", int(fix["code"].split("=")[1].rstrip(")")))
        side = shlex.split(fix["code"])[-1]
        pack = [self.a.iobound, "pack", self.a.photos, self.folder / "resized", "--to=folder", f"--resize={side}"]
        subprocess.run(pack, check=True, stdout=sys.stderr)
        link_photos(self.folder / "resized", self.folder / "small", self.a.copies)
        return self.steps_per_second("small", self.a.workers)


def compared(said: float, truth: float, form: str) -> str:
    return f"{said:{form}} against {truth:{form}} ({said / truth - 1:+.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of class folders")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--copies", type=int, default=500, help="links to each photo")
    parser.add_argument("--seconds", type=float, default=15, help="the length of each run without iobound")
    parser.add_argument("script", nargs="+", help="after --, the script and its arguments")
    a = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        job = Job(a, Path(folder))
        result, verdict_seconds, seconds = job.trace()
        verdict, batch = result["verdict"], result["trace"]["data_loader"]["batch_size"]
        live = job.steps_per_second("data", a.workers)
        fix = next((fix for fix in verdict.get("fixes", []) if fix["name"] in ("resize", "workers")), None)
        gain = f"`{fix['name']}` {compared(fix['gain'], job.with_fix(fix) / live, '.2f')}" if fix else "none"
        fed = job.steps_per_second("data", a.workers, "--synthetic")
    rates = [compared(result[key]["images_per_sec"], truth * batch, ",.0f") for key, truth in (("achieved", live), ("demand", fed))]
    print("| Verdict | The job's rate | Demand | A fix's gain | Seconds to the verdict, and to the end |\n|---|---|---|---|---|")
    print("|", " | ".join([f"`{verdict['bound']}`", *rates, gain, f"{verdict_seconds:.0f} and {seconds:.0f}"]), "|")


if __name__ == "__main__":
    main()

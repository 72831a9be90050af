"""Holds what iobound says of a training script against the same script run without it, and prints a row of a Markdown table.

The script's arguments name its data as {data} and its workers as {workers}. It must take one optimizer step per batch.
The runs without iobound come between its trials of the job's rate, since a shared machine's speed can move by half within minutes.
The first fix that can be applied is then run in turns with the unchanged script.
"""

import argparse
import collections
import contextlib
import os
import shlex
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

from links import link_splits
from plain_run import PlainRun, fill
from traced_run import log, trace

COLUMNS = ["Verdict", "The job's rate", "Demand", "Worst step's share", "A fix's gain", "Seconds to the verdict, and to the end"]
FIX_PAIRS = 2
SENDING = "send to the training process"


class Job:
    def __init__(self, a: argparse.Namespace, runs: contextlib.ExitStack) -> None:
        self.a = a
        self.runs = runs
        self.data = a.scratch / "stored"
        self.edits = dict(edit.split("=", 1) for edit in a.edited)
        if not self.data.exists():
            link_splits(a.photos, self.data, a.images)

    def start_steps(self) -> PlainRun:
        return self.runs.enter_context(PlainRun("timed_steps.py", fill(self.a.script, self.data, self.a.workers)))

    def start(self, script: list[str], data: Path, workers: int, *flags: str) -> PlainRun:
        words = ["--turns", f"--workers={workers}", f"--seconds={self.a.seconds}", *flags, *fill(script, data, workers)]
        return self.runs.enter_context(PlainRun("timed_job.py", words))

    def can_apply(self, fix: dict[str, Any]) -> bool:
        return fix["name"] in ("workers", "resize", *self.edits)

    def start_fixed(self, fix: dict[str, Any]) -> PlainRun:
        if fix["name"] == "workers":
            return self.start(self.a.script, self.data, int(fix["code"].split("=")[1].rstrip(")")))
        if fix["name"] == "resize":
            return self.start(self.a.script, self.resized(shlex.split(fix["code"])[-1]), self.a.workers)
        return self.start(shlex.split(self.edits[fix["name"]]), self.data, self.a.workers)

    def resized(self, side: str) -> Path:
        photos: Path = self.a.scratch / f"photos-{side}"
        data: Path = self.a.scratch / f"stored-{side}"
        if not data.exists():
            subprocess.run(
                [self.a.iobound, "pack", self.a.photos, photos, "--to=folder", f"--resize={side}"], check=True, stdout=sys.stderr
            )
            link_splits(photos, data, self.a.images)
        return data


def turn(name: str, run: PlainRun) -> Any:
    answer = run.take_turn()
    log(name, answer)
    return answer


def compared(said: float, truth: float, form: str) -> str:
    return f"{said:{form}} against {truth:{form}} ({said / truth - 1:+.1%})"


def worst_step(steps: list[dict[str, Any]], by_hand: dict[str, float]) -> str:
    """Groups iobound's steps as timed_steps.py does, which cannot time the sending. A transform that iobound misses counts as zero."""
    steps = [step for step in steps if step["name"] != SENDING]
    whole = sum(step["share"] for step in steps)
    shares: dict[str, float] = collections.defaultdict(float)
    for step in steps:
        shares[{"transform": step["name"], "collate": "collate"}.get(step["kind"], "read and decode")] += step["share"] / whole
    name = max(by_hand, key=lambda name: abs(shares[name] - by_hand[name]))
    return f"{name}, {shares[name]:.1%} against {by_hand[name]:.1%}"


def check_fix(job: Job, fixes: list[dict[str, Any]], unchanged: PlainRun) -> str:
    fix = next(filter(job.can_apply, fixes), None)
    if fix is None:
        return "none"
    fixed = job.start_fixed(fix)
    fixed.hold()
    gain = statistics.mean(turn("fixed", fixed) / turn("unchanged", unchanged) for _ in range(FIX_PAIRS))
    return f"{fixes.index(fix) + 1}. `{fix['name']}`, {compared(fix['gain'], gain, '.2f')}"


class Truth:
    """The runs without iobound. They do their imports while its job does, and the rest in its pauses."""

    def __init__(self, job: Job) -> None:
        plain = (job.a.script, job.data, job.a.workers)
        self.steps = job.start_steps()
        self.synthetic = job.start(*plain, "--synthetic")
        self.unchanged = job.start(*plain)
        self.shares: dict[str, float] = {}
        # These are steps per second.
        self.fed = 0.0
        self.rates: list[float] = []

    def take_turn(self) -> None:
        if not self.rates:
            self.begin()
        self.rates.append(turn("unchanged", self.unchanged))

    def begin(self) -> None:
        for run in (self.steps, self.synthetic, self.unchanged):
            run.hold()
        self.fed = turn("synthetic", self.synthetic)
        self.synthetic.kill()
        self.shares = turn("steps", self.steps)
        self.steps.kill()
        turn("warming up", self.unchanged)


def prove(job: Job) -> list[str]:
    truth = Truth(job)
    result, verdict_seconds, seconds = trace(job.a.iobound, job.a.out, fill(job.a.script, job.data, job.a.workers), truth.take_turn)
    gain = check_fix(job, result["verdict"].get("fixes") or [], truth.unchanged)
    batch = result["trace"]["data_loader"]["batch_size"]
    return [
        f"`{result['verdict']['bound']}`",
        compared(result["achieved"]["images_per_sec"], statistics.mean(truth.rates) * batch, ",.0f"),
        compared(result["demand"]["images_per_sec"], truth.fed * batch, ",.0f"),
        worst_step(result["loader"]["steps"], truth.shares),
        gain,
        f"{verdict_seconds:.0f} and {seconds:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of class folders")
    parser.add_argument("--scratch", type=Path, required=True, help="keeps the folders of links for the next job")
    parser.add_argument("--iobound", required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--images", type=int, default=250_000, help="the length of an epoch, which must outlast a plain run")
    parser.add_argument("--seconds", type=float, default=4, help="the length of a turn without iobound")
    edited = "the script and its arguments with that fix made; resize and workers need none"
    parser.add_argument("--edited", action="append", default=[], metavar="FIX=WORDS", help=edited)
    parser.add_argument("script", nargs="+", help="after --, the script and its arguments")
    with contextlib.ExitStack() as runs:
        cells = prove(Job(parser.parse_args(), runs))
    for row in (COLUMNS, ["---"] * len(COLUMNS), cells):
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()

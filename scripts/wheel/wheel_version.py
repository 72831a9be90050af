"""Makes the wheel's version from the repository's."""

from __future__ import annotations

import re
import subprocess
from pathlib import Path

# A release tag such as v1.2.0 or v1.2.0-rc.1, and what git describe adds to it.
RELEASE = re.compile(
    r"""v?(?P<numbers>\d+(?:\.\d+)+)
    (?:[-.]?(?P<stage>alpha|beta|rc|a|b)[-.]?(?P<stage_number>\d*))?
    (?:-(?P<commits>\d+)-(?P<commit>g[0-9a-f]+))?
    (?:-(?P<dirty>dirty))?""",
    re.VERBOSE | re.ASCII,
)
STAGES = {"alpha": "a", "beta": "b"}
COMMIT = re.compile(r"[0-9a-f]{7,40}(-dirty)?")


def describe(root: Path) -> str:
    """Returns the Makefile's VERSION."""
    # Sources that were copied into another repository must not take its version.
    command = ["git", "--git-dir", ".git", "describe", "--tags", "--always", "--dirty"]
    try:
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "devel"


def to_pep440(description: str) -> str:
    """Returns the normal form, which pip shows unchanged. Anything but a release tag becomes a label on version 0."""
    release = RELEASE.fullmatch(description)
    if release is None:
        # Without the g, a commit of digits alone would lose its leading zeros.
        label = "g" + description if COMMIT.fullmatch(description) else description
        return with_label("0", re.findall("[a-z0-9]+", label.lower()))

    version = ".".join(str(int(number)) for number in release["numbers"].split("."))
    if release["stage"]:
        version += STAGES.get(release["stage"], release["stage"]) + str(int(release["stage_number"] or 0))
    if release["commits"]:
        version += f".post{int(release['commits'])}"
    return with_label(version, [word for word in (release["commit"], release["dirty"]) if word])


def with_label(version: str, words: list[str]) -> str:
    label = ".".join(str(int(word)) if word.isdigit() else word for word in words)
    return f"{version}+{label}" if label else version

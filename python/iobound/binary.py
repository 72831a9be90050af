"""Finds the iobound program."""

from __future__ import annotations

import csv
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

NAME = "iobound"
VARIABLE = "IOBOUND_BINARY"


def find() -> str:
    """Returns the absolute path of the program: the one that IOBOUND_BINARY names, the one installed with this package, or the PATH's."""
    chosen = os.environ.get(VARIABLE)
    if chosen:
        if not is_program(chosen):
            raise FileNotFoundError(f"{VARIABLE} is {chosen}, which is not an executable file. Set it to the iobound program, or unset it.")
        return os.path.abspath(chosen)

    found = next(filter(is_program, installed_paths()), None) or shutil.which(NAME)
    if found is None:
        raise FileNotFoundError(
            "The iobound program was not found beside this package or on the PATH. "
            "Install both with `pip install .` in a clone of iobound, or from the wheel that `make wheel` builds. "
            f"Or set {VARIABLE} to the program's path."
        )
    return os.path.abspath(found)


def installed_paths() -> Iterator[str]:
    """Yields where the installer of this copy of the package may have put the program."""
    site = Path(__file__).resolve().parent.parent
    for record in site.glob(f"{NAME}-*.dist-info/RECORD"):
        # pip install --target moves the program here after it has written the record.
        yield str(site / "bin" / NAME)
        with record.open(newline="", encoding="utf-8") as lines:
            paths = [row[0] for row in csv.reader(lines) if row]
        yield from (os.path.normpath(site / path) for path in paths if os.path.basename(path) == NAME)


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)

"""Derives the wheel's platform tag (PEP 600) from what the binary needs."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

ARCHITECTURES = {"Advanced Micro Devices X86-64": "x86_64", "AArch64": "aarch64"}
GLIBC_LIBRARY = re.compile(r"(lib(c|dl|m|pthread|resolv|rt)|ld-linux-[\w-]+)\.so\.\d")
# The oldest glibc 2.x that has a tag on both architectures.
OLDEST_GLIBC = 17
# Symbol versions that name a feature, and the glibc 2.x that brought it.
GLIBC_FEATURES = {"GLIBC_ABI_DT_RELR": 36}


def of_program(path: Path) -> str:
    command = [os.environ.get("READELF", "readelf"), "--wide", "--file-header", "--dynamic", "--version-info", str(path)]
    try:
        listing = subprocess.run(command, env={**os.environ, "LC_ALL": "C"}, stdout=subprocess.PIPE, text=True, check=True).stdout
    except FileNotFoundError:
        raise SystemExit(f"iobound cannot be built: {command[0]} was not found. Install binutils, or set READELF.") from None
    return of_listing(listing)


def of_listing(listing: str) -> str:
    """Reads the output of readelf. A program that needs more than glibc gets the tag that promises nothing about other machines."""
    machine = re.findall(r"Machine: +(.*)", listing)[0]
    if machine not in ARCHITECTURES:
        raise SystemExit(f"iobound's wheel is for x86-64 and AArch64, not {machine}. Install the program with: go install ./cmd/iobound")
    architecture = ARCHITECTURES[machine]

    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", listing)
    minors = [glibc_minor(version) for version in re.findall(r"Name: (\S+) +Flags:", listing)]
    known = [minor for minor in minors if minor is not None]
    if known != minors or not all(map(GLIBC_LIBRARY.fullmatch, libraries)):
        return f"linux_{architecture}"
    return f"manylinux_2_{max([OLDEST_GLIBC, *known])}_{architecture}"


def glibc_minor(symbol_version: str) -> int | None:
    numbered = re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", symbol_version)
    return int(numbered[1]) if numbered else GLIBC_FEATURES.get(symbol_version)

"""The build backend (PEP 517) that packs the binary and the Python package into a wheel.

It uses only the standard library, so that pip can build it on a machine with no package index.
`make wheel` runs this file with the arguments FOLDER and VERSION.
"""

from __future__ import annotations

import base64
import csv
import hashlib
import io
import os
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import wheel_tag
import wheel_version

ROOT = Path(__file__).resolve().parents[2]
# The platform tag promises a program that runs on every CPU of its architecture.
BASELINE_CPUS = {"GOAMD64": "v1", "GOARM64": "v8.0"}
METADATA = """\
Metadata-Version: 2.1
Name: iobound
Version: {version}
Summary: Finds out whether training waits for data, why, and what to do
Requires-Python: >=3.9
Description-Content-Type: text/markdown

{readme}"""
WHEEL = """\
Wheel-Version: 1.0
Generator: iobound
Root-Is-Purelib: false
Tag: {tag}
"""


class UnsupportedOperation(Exception):
    """Tells a frontend to build the wheel straight from the source tree."""


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    raise UnsupportedOperation("iobound has no source distribution. Build a wheel: make wheel")


def build_wheel(wheel_directory: str, config_settings: Any = None, metadata_directory: str | None = None) -> str:
    return build(Path(wheel_directory), wheel_version.describe(ROOT)).name


def build(folder: Path, description: str) -> Path:
    """Writes the wheel of a version, given in the form that git describe prints."""
    if sys.platform != "linux":
        raise SystemExit("iobound's wheel is for Linux only. Install the program alone with: go install ./cmd/iobound")
    version = wheel_version.to_pep440(description)
    info = f"iobound-{version}.dist-info"
    # Installers put this file into the environment's bin as it is, so no Python starts before the program.
    program = f"iobound-{version}.data/scripts/iobound"

    files = package_files()
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch)
        build_release(version, release)
        tag = "py3-none-" + wheel_tag.of_program(release / "iobound")
        files[program] = (release / "iobound").read_bytes()
        for notice in sorted((release / "licences").iterdir()):
            files[f"{info}/licenses/{notice.name}"] = notice.read_bytes()
    files[f"{info}/METADATA"] = METADATA.format(version=version, readme=(ROOT / "README.md").read_text("utf-8")).encode()
    files[f"{info}/WHEEL"] = WHEEL.format(tag=tag).encode()
    files[f"{info}/RECORD"] = record(files, f"{info}/RECORD")

    wheel = folder / f"iobound-{version}-{tag}.whl"
    write_zip(wheel, files, program)
    return wheel


def package_files() -> dict[str, bytes]:
    source = ROOT / "python"
    paths = [*source.glob("iobound/**/*.py"), source / "iobound/py.typed"]
    return {path.relative_to(source).as_posix(): path.read_bytes() for path in sorted(paths)}


def build_release(version: str, folder: Path) -> None:
    command = ["sh", "scripts/build_release.sh", version, str(folder)]
    status = subprocess.run(command, cwd=ROOT, env={**os.environ, **BASELINE_CPUS}).returncode
    if status != 0:
        raise SystemExit(status)  # the script has said why


def record(files: dict[str, bytes], own_name: str) -> bytes:
    """Lists each file with its hash and size."""
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        rows.writerow([name, f"sha256={digest}", len(data)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode()


def write_zip(path: Path, files: dict[str, bytes], program: str) -> None:
    """Leaves dates out, so that the same sources give the same wheel."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    with zipfile.ZipFile(partial, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFREG | (0o755 if name == program else 0o644)) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    partial.replace(path)


if __name__ == "__main__":
    print(build(Path(sys.argv[1]), sys.argv[2]))

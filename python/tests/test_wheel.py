"""The parts of the build backend that need no build. scripts/check_wheel.sh checks a real wheel."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "scripts/wheel"))

import wheel_tag
import wheel_version


def listing(libraries, versions, machine="Advanced Micro Devices X86-64"):
    lines = [f"  Machine:                           {machine}"]
    lines += [f" 0x0000000000000001 (NEEDED)             Shared library: [{name}]" for name in libraries]
    lines += [f"  0x0010:   Name: {name}  Flags: none  Version: 2" for name in versions]
    return "\n".join(lines)


class VersionTest(unittest.TestCase):
    def test_every_description_gives_a_normal_version(self):
        for description, want in {
            "v1.2.0": "1.2.0",
            "2026.01": "2026.1",
            "v1.2.0-dirty": "1.2.0+dirty",
            "v1.2.0-14-g0123abc": "1.2.0.post14+g0123abc",
            "v1.2.0-rc.1": "1.2.0rc1",
            "v1.2.0-beta-3-g0123abc-dirty": "1.2.0b0.post3+g0123abc.dirty",
            "v1.2.0-alpha2": "1.2.0a2",
            "0123456": "0+g0123456",
            "8cf6938-dirty": "0+g8cf6938.dirty",
            "Paper/Run_07-2-g0123abc": "0+paper.run.7.2.g0123abc",
            "devel": "0+devel",
            "": "0",
        }.items():
            self.assertEqual(wheel_version.to_pep440(description), want)

    def test_sources_inside_another_repository_do_not_take_its_version(self):
        with tempfile.TemporaryDirectory() as folder:
            environment = {"PATH": os.environ["PATH"], "HOME": folder}
            git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
            for arguments in ("init", "commit --allow-empty -m first", "tag v3.0"):
                subprocess.run(git + arguments.split(), cwd=folder, env=environment, check=True, capture_output=True)
            inner = Path(folder, "iobound")
            inner.mkdir()
            self.assertEqual(wheel_version.describe(Path(folder)), "v3.0")
            self.assertEqual(wheel_version.describe(inner), "devel")


class TagTest(unittest.TestCase):
    def test_the_tag_promises_no_more_than_the_program_can_keep(self):
        glibc = ["libc.so.6", "libresolv.so.2", "ld-linux-x86-64.so.2"]
        for text, want in [
            (listing(glibc, ["GLIBC_2.4", "GLIBC_2.34", "GLIBC_2.3.2"]), "manylinux_2_34_x86_64"),
            (listing(glibc, ["GLIBC_2.2.5"]), "manylinux_2_17_x86_64"),
            (listing(glibc, ["GLIBC_2.34", "GLIBC_ABI_DT_RELR"]), "manylinux_2_36_x86_64"),
            (listing(["libc.so.6"], ["GLIBC_2.28"], "AArch64"), "manylinux_2_28_aarch64"),
            (listing(glibc, ["GLIBC_2.34", "GLIBC_PRIVATE"]), "linux_x86_64"),
            (listing([*glibc, "libjpeg.so.62"], ["GLIBC_2.34"]), "linux_x86_64"),
            (listing(["libc.musl-x86_64.so.1"], []), "linux_x86_64"),
            (listing(["libc.so"], []), "linux_x86_64"),
        ]:
            self.assertEqual(wheel_tag.of_listing(text), want, text)

    def test_an_unknown_architecture_is_refused(self):
        with self.assertRaisesRegex(SystemExit, "not RISC-V"):
            wheel_tag.of_listing(listing([], [], "RISC-V"))

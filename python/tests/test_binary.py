import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from iobound import binary


class FindTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.root = Path(folder.name).resolve()
        self.site = self.root / "env/lib/site-packages"
        for patch in (
            mock.patch.dict(os.environ, {"PATH": str(self.root / "path")}, clear=True),
            mock.patch.object(binary, "__file__", str(self.site / "iobound/binary.py")),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def program(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
        return str(path)

    def record_install(self):
        record = self.site / "iobound-1.0.dist-info/RECORD"
        record.parent.mkdir(parents=True)
        record.write_text("iobound/binary.py,,\n../../bin/iobound,sha256=x,1\n")

    def test_the_variable_comes_first_then_the_installed_program_then_the_path(self):
        on_path = self.program("path/iobound")
        installed = self.program("env/bin/iobound")
        self.assertEqual(binary.find(), on_path)
        self.record_install()
        self.assertEqual(binary.find(), installed)
        os.environ["IOBOUND_BINARY"] = self.program("mine")
        self.assertEqual(binary.find(), str(self.root / "mine"))

    def test_a_target_folder_has_its_own_program_whatever_its_record_says(self):
        self.record_install()
        self.program("env/bin/iobound")
        own = self.program("env/lib/site-packages/bin/iobound")
        self.assertEqual(binary.find(), own)

    def test_a_wrong_variable_is_an_error(self):
        self.program("path/iobound")
        os.environ["IOBOUND_BINARY"] = str(self.root)
        with self.assertRaisesRegex(FileNotFoundError, "IOBOUND_BINARY is .* not an executable file"):
            binary.find()

    def test_a_missing_program_says_how_to_install_it(self):
        self.record_install()
        with self.assertRaisesRegex(FileNotFoundError, "pip install"):
            binary.find()

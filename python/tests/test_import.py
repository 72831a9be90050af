import subprocess
import sys
import unittest

SCRIPT = """
import sys, iobound
assert not {"torch", "numpy"} & set(sys.modules)
sys.modules["torch"] = None
iobound.Loader("photos")
"""


class Import(unittest.TestCase):
    def test_only_a_loader_needs_pytorch(self):
        outcome = subprocess.run([sys.executable, "-B", "-c", SCRIPT], capture_output=True, text=True)
        self.assertIn("iobound.Loader needs PyTorch", outcome.stderr)

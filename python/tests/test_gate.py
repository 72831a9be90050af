import os
import select
import subprocess
import sys
import threading
import time
import unittest

from iobound.gate import Gate

ORPHAN = """
import os
from iobound.gate import Gate
gate = Gate(1)
if os.fork() == 0:
    gate.after_fork()
    gate.enter(0)
    print("passed a closed gate", flush=True)
"""


class GateTest(unittest.TestCase):
    def test_closing_waits_for_work_that_has_begun_and_lets_no_more_begin(self):
        gate = Gate(1)
        begun, finished = threading.Event(), []

        def work():
            for _ in range(2):
                gate.enter(0)
                begun.set()
                time.sleep(0.1)
                finished.append(True)

        thread = threading.Thread(target=work, daemon=True)
        thread.start()
        self.assertFalse(begun.wait(0.02))
        gate.open()
        begun.wait()
        gate.close(patience=10)
        self.assertEqual(len(finished), 1)
        begun.clear()
        self.assertFalse(begun.wait(0.02))
        gate.open()
        thread.join(10)
        self.assertEqual(len(finished), 2)

    def test_closing_does_not_wait_for_ever(self):
        gate = Gate(1)
        gate.open()
        gate.open()
        gate.enter(0)
        gate.close(patience=0.01)
        gate.close(patience=0)
        self.assertEqual(select.select([gate.read_end], [], [], 0)[0], [])

    @unittest.skipUnless(hasattr(os, "fork"), "needs fork")
    def test_a_paused_worker_ends_with_its_owner(self):
        # The output ends only when the worker has.
        self.assertEqual(subprocess.run([sys.executable, "-B", "-c", ORPHAN], capture_output=True, timeout=10, check=True).stdout, b"")

import json
import subprocess
import sys
import unittest

from iobound.protocol import PREFIX

SESSION = """
import multiprocessing, sys, time
from iobound import protocol

class Session:
    def work(self):
        return False
    def echo(self, text):
        return {"text": text}
    def decline(self):
        raise protocol.RecoveredError("unavailable", "not now")
    def refuse(self):
        raise protocol.RefusalError("usage", "never")
    def fail_elsewhere(self):
        protocol.in_background(lambda: 1 / 0)
        time.sleep(1000)
    def hang(self):
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(1000,)).start()
        protocol.send({})
        time.sleep(1000)

protocol.serve(Session, open(0, "rb", closefd=False))
"""


class ProtocolTest(unittest.TestCase):
    def setUp(self):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([sys.executable, "-B", "-c", SESSION], stdin=pipe, stdout=pipe, stderr=pipe, text=True)
        self.addCleanup(self.process.__exit__, None, None, None)

    def ask(self, command, **arguments):
        print(json.dumps({"command": command, "arguments": arguments}), file=self.process.stdin, flush=True)
        for line in self.process.stdout:
            if line.startswith(PREFIX):
                return json.loads(line[len(PREFIX) :])
        return None

    def test_only_a_recovered_refusal_lets_the_session_go_on(self):
        self.assertTrue(self.ask("decline")["recovered"])
        self.assertEqual(self.ask("echo", text="猫"), {"text": "猫"})
        self.assertEqual(self.ask("refuse"), {"refusal": {"kind": "usage", "message": "never", "gpus": 0}})
        self.assertEqual(self.process.wait(10), 0)

    def test_a_failure_on_another_thread_ends_the_process(self):
        self.assertIsNone(self.ask("fail_elsewhere"))
        self.assertEqual(self.process.wait(10), 1)
        self.assertIn("ZeroDivisionError", self.process.stderr.read())

    def test_the_end_of_input_ends_a_busy_process_and_its_workers(self):
        self.ask("hang")
        self.process.communicate(timeout=10)  # the worker holds the output open too
        self.assertEqual(self.process.returncode, 0)


class PackageTest(unittest.TestCase):
    def test_no_module_imports_pytorch_or_pillow_by_itself(self):
        script = "import sys, iobound.probe, iobound.stock_loader; sys.exit('torch' in sys.modules or 'PIL' in sys.modules)"
        subprocess.run([sys.executable, "-B", "-c", script], check=True)

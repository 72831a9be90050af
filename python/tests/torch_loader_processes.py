import json
import os
import pathlib
import signal
import subprocess
import sys
import time

from loader_fixtures import IMAGES, LoaderTest, levels_of

import iobound

# It forks, as a DataLoader for validation would, and the fork outlives it.
FORKS = """
import os, sys, iobound
loader = iobound.Loader(sys.argv[1], size=8)
batch = next(iter(loader))
if os.fork():
    print(loader._feed.child.process.pid, flush=True)
sys.stdin.read()
"""
RANK = """
import json, sys, torch, iobound
loader = iobound.Loader(sys.argv[1], size=8, batch_size=11, mean=0, std=1)
torch.distributed.init_process_group("gloo", init_method="file://" + sys.argv[2], rank=int(sys.argv[3]), world_size=2)
levels = []
for images, _ in loader:
    torch.distributed.barrier()
    levels += (images[:, 0, 0, 0] * 255).round().int().tolist()
print(json.dumps([len(loader), levels]))
"""


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Processes(LoaderTest):
    def python(self, script, *arguments):
        process = subprocess.Popen([sys.executable, "-B", "-c", script, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.communicate)
        return process

    def assert_ends(self, pid):
        for _ in range(3000):
            if not is_running(pid):
                return
            time.sleep(0.01)
        self.fail("the process still runs")

    def test_the_child_ends_with_a_python_that_is_killed(self):
        python = self.python(FORKS, self.folder)
        child = int(python.stdout.readline())
        self.assertNotIn("/dev/shm", pathlib.Path(f"/proc/{child}/maps").read_text())
        python.kill()
        self.assert_ends(child)

    def test_the_child_ends_with_its_loader_and_leaves_no_descriptor(self):
        list(iobound.Loader(self.folder, size=8))
        before = os.listdir("/proc/self/fd")
        loader = iobound.Loader(self.folder, size=8)
        child = loader._feed.child.process.pid
        next(iter(loader))
        del loader
        self.assertFalse(is_running(child))
        self.assertEqual(os.listdir("/proc/self/fd"), before)

    def test_a_child_that_is_killed_is_an_error(self):
        for device in ("cpu", "meta"):
            loader = self.loader(device=device)
            next(iter(loader))
            os.kill(loader._feed.child.process.pid, signal.SIGKILL)
            self.assertRaisesRegex(RuntimeError, "was killed", lambda loader=loader: [list(loader) for _ in range(100)])
            self.assertEqual(len(list(loader)), len(loader))

    def test_a_fork_gets_a_process_of_its_own(self):
        loader = self.loader(shuffle=False)
        batches = iter(loader)
        first = next(batches)
        fork = os.fork()
        if not fork:
            try:
                os._exit(int(levels_of(loader) != list(range(IMAGES))))
            finally:
                os._exit(2)
        self.assertEqual(os.waitpid(fork, 0)[1], 0)
        self.assertEqual(levels_of([first, *batches]), list(range(IMAGES)))

    def test_ranks_come_from_torch_distributed(self):
        meeting = os.path.join(self.new_folder(), "meeting")
        ranks = [self.python(RANK, self.folder, meeting, str(rank)) for rank in range(2)]
        (length, levels), (other_length, other_levels) = (json.loads(rank.stdout.readline()) for rank in ranks)
        self.assertEqual((length, other_length, sorted(levels + other_levels)), (2, 2, list(range(IMAGES))))

"""Claims invented GPUs whose memory is their own, spills into RAM, or is the RAM."""

import tempfile
import unittest
from pathlib import Path
from unittest import mock

from iobound import gpu_memory, probe
from iobound.protocol import RefusalError

GIB = 1 << 30


def invented_torch(free, total, integrated=0):
    torch = mock.Mock()
    torch.cuda.device_count.return_value = 1
    torch.cuda.get_device_capability.return_value = (8, 9)
    torch.cuda.get_device_properties.return_value.is_integrated = integrated
    torch.cuda.mem_get_info.return_value = (free * GIB, total * GIB)
    return torch


def claim(torch, seen=0, release="6.8.0-45-generic"):
    """Returns the GiB that PyTorch may then allocate, or None if it has no bound."""
    request = {"gpu": 0, "allow_busy": False, "busy_bytes": 2 * GIB, "seen_bytes": seen * GIB}
    with mock.patch("platform.release", lambda: release):
        probe.claim_gpu(torch, request)
    bound = torch.cuda.set_per_process_memory_fraction.call_args
    return bound and round(bound.args[0] * torch.cuda.mem_get_info()[1] / GIB, 3)


class MemoryTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "meminfo").write_text(f"MemFree:  {2 << 20} kB\nMemAvailable:   {100 << 20} kB\n")
        patcher = mock.patch.multiple(gpu_memory, MEMINFO=self.folder / "meminfo", WSL_DEVICE=self.folder / "dxg")
        patcher.start()
        self.addCleanup(patcher.stop)

    def test_a_job_that_has_started_since_the_listing_makes_a_card_busy(self):
        with self.assertRaisesRegex(RefusalError, "holds 9.66 GB"):
            claim(invented_torch(15, 24), seen=1)

    def test_a_desktop_and_the_probes_own_context_do_not(self):
        self.assertIsNone(claim(invented_torch(21.5, 24), seen=1.7))

    def test_wsl_gets_a_bound_below_where_it_would_spill(self):
        self.assertEqual(claim(invented_torch(21, 24), release="5.15.167.4-microsoft-standard-WSL2"), 20.5)
        (self.folder / "dxg").touch()
        self.assertEqual(claim(invented_torch(7, 8), seen=1.5), 6)
        self.assertEqual(claim(invented_torch(0.25, 8)), 0)

    def test_an_integrated_gpus_page_cache_is_free(self):
        torch = invented_torch(2, 120, integrated=1)
        self.assertEqual(claim(torch), 75)
        self.assertEqual(gpu_memory.GPUMemory(torch).free_and_total(), (100 * GIB, 120 * GIB))
        (self.folder / "meminfo").unlink()
        self.assertEqual(claim(torch), 1.5)

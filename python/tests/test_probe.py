"""Runs the probe's turns on an invented GPU."""

import time
import unittest
from unittest import mock

from iobound import probe
from iobound.gpu_decoding import Decoding, open_nvjpeg
from iobound.protocol import RecoveredError

REQUEST = {"device": "cuda", "precision": "", "total_batch": 0, "gpus": 1, "default_batch": 100, "network": "net"}


class GPU:
    """Takes 50 ms per step, but a second for the first one after its cache was emptied."""

    def __init__(self):
        self.now = 0.0
        self.cached = True
        self.free = 90

    def step(self):
        self.now += 0.05 if self.cached else 1
        self.cached = True

    def empty_cache(self):
        self.cached = False


class ProbeTest(unittest.TestCase):
    def patch(self, name, value):
        patcher = mock.patch.object(probe, name, value)
        patcher.start()
        self.addCleanup(patcher.stop)

    def setUp(self):
        self.gpu = gpu = GPU()
        torch = mock.Mock(__version__="2")
        torch.cuda.mem_get_info = lambda: (gpu.free, 100)
        torch.cuda.get_device_properties.return_value.is_integrated = 0
        torch.cuda.empty_cache = gpu.empty_cache
        self.patch("time", mock.Mock(perf_counter=lambda: gpu.now))
        self.patch("import_torch", lambda: torch)
        self.patch("claim_gpu", lambda *_: {"precision": "bfloat16"})
        self.patch("make_step", lambda *_: gpu.step)
        self.session = probe.Session()
        self.session.start(**REQUEST)

    def turn(self, decode=False):
        self.session.resume(decode)
        reply = self.session.trial(0.5)
        self.session.pause()
        return reply

    def load(self, lane):
        self.patch("make_lanes", lambda *_: ([lane], 10))
        self.session.load_decoding({"images_per_sec": 2000})

    def test_it_works_only_between_resume_and_pause(self):
        self.assertFalse(self.session.work())
        self.session.resume()
        before = self.gpu.now
        self.assertTrue(self.session.work())
        self.assertGreater(self.gpu.now, before)
        self.session.pause()
        self.assertFalse(self.session.work())

    def test_a_turn_wastes_only_the_ramp_up(self):
        before = self.gpu.now
        self.assertEqual(self.turn()["trial"]["images"], 1000)
        self.assertLess(self.gpu.now - before, 0.66)
        self.assertTrue(self.gpu.cached)

    def test_memory_that_was_handed_back_is_allocated_before_the_trial(self):
        self.gpu.free = 10
        self.turn()
        self.assertFalse(self.gpu.cached)
        self.assertAlmostEqual(self.turn()["trial"]["seconds"], 0.5)

    def test_only_its_own_turns_decode(self):
        lane = mock.Mock()
        self.load(lane)
        self.assertGreaterEqual(self.turn(decode=True)["beside"]["images"], 10)
        calls = lane.call_count
        self.assertNotIn("beside", self.turn())
        time.sleep(0.02)
        self.assertEqual(lane.call_count, calls)

    def test_training_goes_on_after_decoding_has_failed(self):
        self.load(mock.Mock(side_effect=[None, OSError("the decoder broke")]))
        with self.assertRaisesRegex(RecoveredError, "the decoder broke"):
            self.turn(decode=True)
        self.assertFalse(self.session.work())
        self.assertEqual(self.turn()["trial"]["images"], 1000)


class DecodingTest(unittest.TestCase):
    def test_cuda_cores_take_the_larger_chunk(self):
        workload = {"libraries": ["nvjpeg"], "backends": [3, 2], "flags": 1, "images": 101, "hardware_images": 30}
        for statuses, want in ([0], 30), ([7, 0], 101):
            library = mock.Mock(nvjpegCreateEx=mock.Mock(side_effect=statuses))
            with mock.patch("ctypes.CDLL", return_value=library):
                self.assertEqual(open_nvjpeg(workload)[2], want)

    def test_chunks_that_fell_due_in_a_pause_are_not_made_up_for(self):
        clock = mock.Mock(perf_counter=lambda: 0.0)
        with mock.patch("iobound.gpu_decoding.time", clock):
            decoding = Decoding([], images=10, images_per_sec=20)
            decoding.resume()
            self.assertEqual([decoding.claim_chunk() for _ in range(3)], [0, 0.5, 1])
            decoding.pause()
            clock.perf_counter = lambda: 100.0
            decoding.resume()
            self.assertEqual([decoding.claim_chunk() for _ in range(3)], [0, 0.5, 1])

import itertools
import os
import socket
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from iobound import samples


class FilesTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_a_cold_read_gives_the_whole_file(self):
        for size in 0, 1, 4096, 10000:
            data = os.urandom(size)
            (self.folder / "image").write_bytes(data)
            self.assertEqual(samples.read_cold(bytes(self.folder / "image")), data)

    def test_workers_take_turns_at_batches(self):
        (self.folder / "names").write_bytes(b"abcdefgh")
        (self.folder / "entries").write_bytes(b"".join(samples.ENTRY.pack(i, i + 1) for i in range(8)))
        for worker, want in enumerate([b"abefbc", b"cdghde"]):
            self.assertEqual(b"".join(itertools.islice(samples.listed_paths(str(self.folder), worker, 2, 2), 6)), want)


class ServedTest(unittest.TestCase):
    def test_a_bad_sample_is_told_from_a_lost_server(self):
        server, worker = socket.socketpair()
        served = samples.ServedSamples(worker, "L")
        with server, worker, served.replies:
            server.sendall(samples.HEADER.pack(1, 7, 0, 0, 0, 0) + b"damaged")
            server.sendall(samples.HEADER.pack(0, 2, 2, 1, 1, 1) + b"ab" + samples.OTHER_HEADER.pack(4, 1) + b"mask")
            server.shutdown(socket.SHUT_WR)
            self.assertRaisesRegex(ValueError, "damaged", served.fetch)
            self.assertEqual(served.fetch(), (b"ab", 2, 1, 1, [(b"mask", True)]))
            self.assertRaises(samples.DisconnectedError, served.fetch)


class GoodImagesTest(unittest.TestCase):
    def test_bad_images_are_skipped_and_each_attempt_stops_at_the_gate(self):
        gate = mock.Mock()
        images = samples.good_images(mock.Mock(side_effect=[1, OSError(), 2, samples.DisconnectedError()]), gate)
        self.assertEqual([next(images), next(images), gate.call_count], [1, 2, 3])
        self.assertRaises(samples.DisconnectedError, next, images)

    def test_it_gives_up_where_all_are_bad(self):
        images = samples.good_images(mock.Mock(side_effect=OSError("truncated")), lambda: None)
        self.assertRaisesRegex(RuntimeError, "none of 1000 .*truncated", next, images)

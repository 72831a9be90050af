"""The lines that make Pillow decode at a reduced size work as they are printed."""

import io
import types
import unittest
from unittest import mock

from PIL import Image

from iobound.trace.changes import draft_code


def large_jpeg():
    file = io.BytesIO()
    Image.new("RGB", (400, 400)).save(file, "JPEG")
    return file


class DraftLines(unittest.TestCase):
    def test_a_data_set_with_a_loader_gets_another(self):
        dataset = types.SimpleNamespace(loader=None)
        exec(draft_code(dataset, {"side": 100}), {"dataset": dataset})
        self.assertEqual(dataset.loader(large_jpeg()).size, (100, 100))

    def test_any_other_gets_a_changed_pillow(self):
        with mock.patch.object(Image, "open", Image.open):
            exec(draft_code(object(), {"side": 100}), {})
            self.assertEqual(Image.open(large_jpeg()).size, (100, 100))

"""Folders of images for the Loader's tests."""

import os
import tempfile
import unittest
import warnings

import torch
from PIL import Image

import iobound

IMAGES, PER_CLASS = 23, 10


def save(image, *parts):
    path = os.path.join(*parts)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    image.save(path, quality=100)
    return path


def levels_of(batches):
    """An image's level is its number."""
    return [round(255 * float(image[0, 0, 0])) for images, _ in batches for image in images]


class LoaderTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.new_folder()
        self.paths = [save(Image.new("L", (24, 16), i), self.folder, f"class{i // PER_CLASS}", f"{i:02}.jpg") for i in range(IMAGES)]

    def new_folder(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        return folder.name

    def loader(self, folder=None, **arguments):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*has just the class")
            made = iobound.Loader(folder or self.folder, **{"batch_size": 4, "size": 8, "mean": 0, "std": 1, **arguments})
        self.addCleanup(made.close)
        return made

    def assert_same(self, got, want):
        self.assertEqual(len(got), len(want))
        for one, other in zip(got, want):
            torch.testing.assert_close(one, other, atol=1e-5, rtol=0)

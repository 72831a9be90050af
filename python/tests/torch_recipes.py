import unittest

import torch
from PIL import Image

from iobound.recipes import make_transform

SETTINGS = {
    "shape": [3, 224, 224],
    "flip": True,
    "random_crop": True,
    "area": [0.08, 1],
    "aspect": [0.75, 1.33],
    "pixels": "float32",
    "mean": [1, 2, 3],
    "std": [4, 5, 6],
}


class RecipesTest(unittest.TestCase):
    def test_they_give_the_shapes_of_the_pipeline(self):
        for settings, size in [
            ({"recipe": "train"}, [224, 224]),
            ({"recipe": "val"}, [224, 224]),
            ({"recipe": "crop"}, [224, 224]),
            ({"recipe": "crop", "side": [20, 500]}, [224, 224]),
            ({"recipe": "detect"}, [500, 1000]),
            ({"recipe": "none"}, [30, 60]),
        ]:
            with self.subTest(settings):
                tensor = make_transform(torch, {**SETTINGS, **settings})(Image.new("RGB", (60, 30), (100, 0, 0)))
                self.assertEqual(list(tensor.shape), [3, *size])
                self.assertAlmostEqual(tensor[0].mean().item(), 24.75, places=2)

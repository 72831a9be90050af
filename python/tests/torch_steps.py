"""Which step of loading a call is."""

import unittest

import torch

from iobound.trace.steps import classify


class Samples(torch.utils.data.Dataset):
    def __getitem__(this, index):
        return index


class Blur:
    def __call__(this, image):
        return image


class ClassifyTest(unittest.TestCase):
    def test_a_method_need_not_call_its_object_self(self):
        steps = [
            classify(Samples.__getitem__.__code__, __name__, (Samples(), 0)),
            classify(Blur.__call__.__code__, __name__, (Blur(), torch.zeros(3, 8, 8))),
        ]
        self.assertEqual([(step.name, step.kind) for step in steps], [("Samples.__getitem__", "other"), ("Blur", "transform")])

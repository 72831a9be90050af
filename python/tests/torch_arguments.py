import types

import numpy as np
import torch
from loader_fixtures import LoaderTest
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from iobound.trace import pipeline_fix, tensor_decoding

HALVES = [0.5, np.float32(0.5), (0.5,), [np.float64(0.5)] * 3, np.full(3, 0.5), torch.full((3,), 0.5), torch.full((3, 1, 1), 0.5)]


class ArgumentsOfAnyType(LoaderTest):
    """The lines of a fix must run as they are shown, however the job wrote its transforms' numbers."""

    def datasets(self):
        for half in HALVES:
            crop = transforms.RandomResizedCrop((8, 8), scale=(np.float64(1), 1), ratio=(1, 1))
            steps = [crop, transforms.ToTensor(), transforms.Normalize(half, half)]
            yield datasets.ImageFolder(self.folder, transforms.Compose(steps))

    def test_decoding_to_tensors(self):
        for dataset in self.datasets():
            changed = types.SimpleNamespace()
            exec(tensor_decoding.code_for(dataset, {}), {"torch": torch, "dataset": changed})
            image = changed.transform(changed.loader(dataset.samples[0][0]))
            torch.testing.assert_close(image, dataset[0][0], atol=0.02, rtol=0)

    def test_the_loader(self):
        for dataset in self.datasets():
            scope = {}
            exec(pipeline_fix.code_for(DataLoader(dataset, 4)), scope)
            with scope["loader"] as loader:
                torch.testing.assert_close(next(iter(loader))[0][0], dataset[0][0], atol=0.02, rtol=0)

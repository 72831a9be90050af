import os

import torch
from loader_fixtures import LoaderTest
from torch.utils.data import DataLoader, DistributedSampler, Subset, WeightedRandomSampler
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

from iobound.trace import pipeline_fix
from iobound.trace.changes import ObstacleError

NORMALIZE = v1.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
TRAIN = [v1.RandomResizedCrop(224), v1.RandomHorizontalFlip(), v1.ToTensor(), NORMALIZE]


def sharpen(image):
    return image


class ToTensor(v1.ToTensor):
    pass


class Offer(LoaderTest):
    def dataset(self, steps=TRAIN, **arguments):
        return datasets.ImageFolder(self.folder, v1.Compose(steps), **arguments)

    def test_the_lines_say_what_differs_from_the_defaults(self):
        to_float = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
        sampler = DistributedSampler(self.dataset(), 2, 0)
        for steps, arguments, want in [
            (TRAIN, {"shuffle": True}, "recipe='train', batch_size=4)"),
            (TRAIN, {"sampler": sampler, "drop_last": True}, "recipe='train', batch_size=4, drop_last=True)"),
            ([v2.Resize(256), v2.CenterCrop(224), to_float, NORMALIZE], {}, "recipe='val', batch_size=4, shuffle=False)"),
            (
                [v2.RandomResizedCrop((8, 6), scale=(0.5, 1)), to_float],
                {"shuffle": True},
                "recipe='train', batch_size=4, size=(8, 6), scale=(0.5, 1), flip=False, mean=0, std=1)",
            ),
            (
                [v1.RandomCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor(), v1.Normalize([0.5], [0.25])],
                {"shuffle": True},
                "recipe='crop', batch_size=4, size=8, random_crop=True, flip=True, mean=(0.5,), std=(0.25,))",
            ),
        ]:
            dataset = self.dataset(steps)
            code = pipeline_fix.code_for(DataLoader(dataset, 4, **arguments))
            self.assertEqual(" ".join(code.split()), f"import iobound loader = iobound.Loader({self.folder!r}, {want}")
            scope = {}
            exec(code, scope)
            self.assertEqual(next(iter(scope["loader"]))[0].shape[1:], dataset[0][0].shape)

    def test_what_stands_in_the_way_is_named(self):
        relabelled = self.dataset()
        relabelled.samples[3] = (relabelled.samples[3][0], 2)
        for dataset, arguments, want in [
            (self.dataset([v1.RandAugment(), *TRAIN]), {}, "has no RandAugment"),
            (Subset(self.dataset([sharpen, *TRAIN]), [0]), {}, "has no sharpen"),
            (self.dataset([TRAIN[0], ToTensor()]), {}, "torchvision's ToTensor"),
            (self.dataset([v1.RandomResizedCrop(8, interpolation=v1.InterpolationMode.BICUBIC), *TRAIN[1:]]), {}, "not bicubic"),
            (self.dataset([v1.RandomCrop(8, padding=4), *TRAIN[1:]]), {}, "no padding"),
            (self.dataset([v1.Resize((8, 8)), *TRAIN[1:]]), {}, "no recipe of Resize"),
            (self.dataset([v1.Resize(224), v1.CenterCrop(224), *TRAIN[1:]]), {}, "256/224"),
            (self.dataset([TRAIN[0], v1.RandomHorizontalFlip(0.1), *TRAIN[2:]]), {}, "p=0.5"),
            (self.dataset([TRAIN[0], v1.PILToTensor()]), {}, "floats from 0 to 1"),
            (Subset(self.dataset(), [0]), {}, "what Subset does"),
            (self.dataset(target_transform=float), {}, "target_transform"),
            (self.dataset(loader=os.path.abspath), {}, "loader function"),
            (relabelled, {}, "not those of its folders"),
            (self.dataset(), {"collate_fn": sharpen}, "collate_fn such as sharpen"),
            (self.dataset(), {"sampler": WeightedRandomSampler([1], 1)}, "WeightedRandomSampler"),
        ]:
            self.assertRaisesRegex(ObstacleError, want, pipeline_fix.code_for, DataLoader(dataset, 4, **arguments))

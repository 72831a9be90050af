import copy
import math
import os
import pathlib
import pickle

import torch
from loader_fixtures import IMAGES, PER_CLASS, LoaderTest, levels_of, save
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

import iobound
from iobound.loader.receivers import DeviceReceiver


def ramps(width, height):
    """Red says where a pixel is from left to right, and green from top to bottom."""
    x, y = torch.meshgrid(torch.linspace(0, 1, width), torch.linspace(0, 1, height), indexing="xy")
    return transforms.functional.to_pil_image(torch.stack([x, y, x * y]) + 0.5 / 255 * 0.99)


def greatest_gap(a, b):
    """The Kolmogorov-Smirnov statistic."""
    everything = torch.cat([a, b])
    return float(
        (torch.searchsorted(a.sort().values, everything) / len(a) - torch.searchsorted(b.sort().values, everything) / len(b)).abs().max()
    )


class Epochs(LoaderTest):
    def test_length_and_drop_last_are_a_dataloaders(self):
        for batch_size in (1, 4, IMAGES, 100):
            for drop_last in (False, True):
                loader = self.loader(batch_size=batch_size, drop_last=drop_last)
                stock = DataLoader(range(IMAGES), batch_size, drop_last=drop_last)
                self.assertEqual(len(loader), len(stock))
                self.assertEqual([len(labels) for _, labels in loader], [len(batch) for batch in stock])

    def test_each_pass_is_the_next_epoch_until_one_is_set(self):
        loader = self.loader()
        first, second = levels_of(loader), levels_of(loader)
        self.assertNotEqual(first, second)
        self.assertEqual(sorted(second), list(range(IMAGES)))
        loader.set_epoch(1)
        self.assertEqual([levels_of(loader), levels_of(loader)], [second, second])
        loader.sampler.set_epoch(0)
        self.assertEqual(levels_of(loader), first)

    def test_passes_that_are_left_or_overlap_are_whole(self):
        loader = self.loader()
        loader.set_epoch(0)
        want = levels_of(loader)
        for _ in range(100):
            next(iter(loader))
        outer = []
        for batch in loader:
            outer.append(batch)
            self.assertEqual(levels_of(loader), want)
        self.assertEqual(levels_of(outer), want)

    def test_a_copy_and_a_closed_loader_start_again(self):
        loader = self.loader()
        loader.set_epoch(3)
        want = levels_of(loader)
        self.assertEqual(levels_of(pickle.loads(pickle.dumps(loader))), want)
        self.assertEqual(levels_of(copy.deepcopy(loader)), want)
        loader.close()
        self.assertEqual(levels_of(loader), want)
        loader.close()
        os.remove(self.paths[0])
        self.assertRaisesRegex(RuntimeError, "had 23 samples and now has 22", list, loader)

    def test_ranks_get_the_same_number_of_batches(self):
        for drop_last, samples in ((False, IMAGES), (True, 11 * 2)):
            loaders = [self.loader(batch_size=11, drop_last=drop_last, rank=rank, world_size=2) for rank in range(2)]
            batches = [list(loader) for loader in loaders]
            self.assertEqual({*map(len, batches), *map(len, loaders)}, {1 if drop_last else 2})
            self.assertEqual(len(set(levels_of(batches[0] + batches[1]))), samples)
        self.assertRaisesRegex(ValueError, "drop_last=True", len, self.loader(batch_size=1, rank=0, world_size=2))


class Tensors(LoaderTest):
    def test_a_batch_that_is_held_never_changes(self):
        loader = self.loader(shuffle=False)
        views = [(images[:, 0], labels) for _ in range(30) for images, labels in loader]
        loader.close()
        self.assertEqual(levels_of((view[:, None], labels) for view, labels in views), 30 * list(range(IMAGES)))
        self.assertEqual(torch.cat([labels for _, labels in views[:6]]).tolist(), [i // PER_CLASS for i in range(IMAGES)])

    def test_a_plain_loop_needs_no_copies(self):
        loader = self.loader()
        places = {images.data_ptr() for _ in range(40) for images, _ in loader}
        self.assertLessEqual(max(places) - min(places), len(loader._feed.child.memory))

    def test_val_is_torchvisions(self):
        folder = self.new_folder()
        for i, name in enumerate(["b/1.jpg", "b/sub/2.png", "a/9.JPEG", "a/10.bmp", "Z é/1.jpg"]):
            save(ramps(300 + 40 * i, 480 - 50 * i), folder, name)
        normalize = transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        stock = datasets.ImageFolder(
            folder, transforms.Compose([transforms.Resize(256), transforms.CenterCrop(224), transforms.ToTensor(), normalize])
        )
        with iobound.Loader(pathlib.Path(folder), "val", shuffle=False) as loader:
            (images, labels), (want, want_labels) = *loader, *DataLoader(stock, 256)
            self.assertEqual(loader.dataset.class_to_idx, stock.class_to_idx)
        self.assertTrue(images.is_contiguous())
        torch.testing.assert_close(labels, want_labels)
        torch.testing.assert_close(images, want, atol=2.5 / 255 / 0.224, rtol=0)

    def test_crops_and_flips_are_spread_as_torchvisions(self):
        count = 3000
        torch.manual_seed(0)
        # A crop often does not fit in the thin one.
        for width, height in ((250, 190), (256, 40)):
            folder, image = self.new_folder(), ramps(width, height)
            for i in range(100):
                save(image, folder, "a", f"{i}.bmp")
            loader = self.loader(folder, batch_size=100, size=32)
            ours = torch.cat([images for _ in range(count // 100) for images, _ in loader])
            stock = transforms.Compose([transforms.RandomResizedCrop(32), transforms.RandomHorizontalFlip(), transforms.ToTensor()])
            theirs = torch.stack([stock(image) for _ in range(count)])
            for name, measure in {
                "signed width": lambda x: x[:, 0, :, -1] - x[:, 0, :, 0],
                "height": lambda x: x[:, 1, -1] - x[:, 1, 0],
                "area": lambda x: (x[:, 0, :, -1] - x[:, 0, :, 0]).abs() * (x[:, 1, -1] - x[:, 1, 0]),
                "left to right": lambda x: x[:, 0].mean(1),
                "top to bottom": lambda x: x[:, 1].mean(2),
            }.items():
                # The noise hides how each rounds a pixel. Equal distributions pass this bound 999 times in 1,000.
                a, b = (measure(x).mean(1) + torch.randn(count) / 100 for x in (ours, theirs))
                self.assertLess(greatest_gap(a, b), 1.95 * math.sqrt(2 / count), f"{name} in {width}x{height}")

    def test_the_way_to_a_device_gives_the_same_batches(self):
        folder = self.new_folder()
        for i in range(9):
            save(ramps(40, 30), folder, str(i), "1.png")
        arguments = {"size": (6, 10), "mean": (0.1, 0.2, 0.3), "std": (0.6, 0.5, 0.4)}
        want, loader = self.loader(folder, **arguments), self.loader(folder, device="meta", **arguments)
        if torch.cuda.is_available():
            loader = self.loader(folder, device="cuda", **arguments)
        else:
            self.assertEqual(next(iter(loader))[0].device.type, "meta")
            loader.close()
            loader._feed.device = torch.device("cpu")
        for epoch in (0, 1, 0):
            for one in (want, loader):
                one.set_epoch(epoch)
            self.assert_same([(images.cpu(), labels.cpu()) for images, labels in loader], list(want))
        receiver = loader._feed.receiver
        self.assertIsInstance(receiver, DeviceReceiver)
        self.assertTrue(next(iter(loader))[0].is_contiguous())
        loader.close()
        self.assertFalse(receiver.thread.is_alive())


class BadInput(LoaderTest):
    def spoil(self, *numbers):
        for number in numbers:
            pathlib.Path(self.paths[number]).write_bytes(b"no image")

    def test_a_bad_image_is_named_at_its_batch(self):
        self.spoil(5)
        batches = iter(self.loader(shuffle=False))
        next(batches)
        self.assertRaisesRegex(iobound.BadImageError, "class0/05.jpg.*on_error", next, batches)
        self.assertEqual(levels_of(batches), list(range(8, IMAGES)))

    def test_bad_images_are_skipped_and_counted(self):
        bad = [1, 4, 5, 6, 7]
        self.spoil(*bad)
        loader = self.loader(shuffle=False, on_error="skip")
        with self.assertWarnsRegex(UserWarning, "01.jpg"):
            batches = list(loader)
        self.assertEqual(levels_of(batches), [i for i in range(IMAGES) if i not in bad])
        self.assertEqual((len(batches), loader.skipped, list(loader.bad_images)), (5, 5, [self.paths[i] for i in bad]))

    def test_a_rank_misses_no_step_for_bad_images(self):
        self.spoil(4, 6)
        loader = self.loader(shuffle=False, on_error="skip", batch_size=2, rank=0, world_size=2)
        with self.assertWarns(UserWarning):
            self.assertEqual([len(labels) for _, labels in loader], [2, 1, 2, 2, 2, 2])

    def test_arguments_are_checked(self):
        for arguments, message in [
            ({"batch_size": 0}, "batch_size must be from 1"),
            ({"batch_size": 1.5}, "batch_size must be a whole"),
            ({"recipe": "detect"}, "'train', 'val', 'crop'"),
            ({"size": (1, 2, 3)}, "size must be one number or 2"),
            ({"mean": (123.7, 116.3, 103.5)}, "divide"),
            ({"std": 0}, "above 0"),
            ({"std": math.nan}, "std must be"),
            ({"rank": 1}, "both rank and world_size"),
            ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
            ({"on_error": "ignore"}, "'raise', 'skip'"),
            ({"folder": datasets.ImageFolder(self.folder)}, "give the path"),
            ({"folder": self.folder + "/absent"}, "absent: no such file"),
        ]:
            self.assertRaisesRegex((TypeError, ValueError), message, self.loader, **arguments)

    def test_a_path_may_be_relative_and_no_utf8(self):
        parent = self.new_folder()
        name = os.fsdecode(b"caf\xe9 [1]")
        os.symlink(self.folder, os.path.join(parent, name))
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(parent)
        loader = self.loader(name)
        os.chdir("/")
        loader.close()
        self.assertEqual(len(levels_of(loader)), IMAGES)

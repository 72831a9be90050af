"""The class that users see."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Sequence
from typing import Any, Union

from . import arguments
from .epoch import Epoch
from .feed import Feed
from .sampler import Sampler

Path = Union[str, "os.PathLike[str]"]

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Dataset:
    """What scripts ask of loader.dataset. The classes are empty where the data does not name them."""

    def __init__(self, samples: int, classes: list[str]) -> None:
        self.samples = samples
        self.classes = classes
        self.class_to_idx = {name: label for label, name in enumerate(classes)}

    def __len__(self) -> int:
        return self.samples


class Loader:
    """A replacement for DataLoader(ImageFolder(...)), on any classification set that iobound reads.

    It gives (images, labels): normalised float32 of the shape (batch, 3, height, width), and int64.

    Args:
        data: A path or a URL, or several.
        recipe: "train" is RandomResizedCrop and a flip. "val" is Resize to 256/224 of size, and CenterCrop. "crop" only crops.
        seed: With the epoch, it decides the order and the crops. Every rank needs the same.
        workers: The threads that decode. The default is this rank's share of the CPUs.
        device: Where the batches are. The default is the CPU.
        size: A side, or (height, width).
        scale, ratio: As in RandomResizedCrop.
        flip: Mirrors half of the images. By default only "train" does.
        random_crop: Makes "val" and "crop" crop anywhere, and not in the centre.
        mean, std: As in Normalize.
        split, root, column: As iobound's --set, --root and --column.
        on_error: "raise" gives BadImageError. "skip" leaves the image out of its batch, and counts it in skipped and bad_images.
        rank, world_size: The default is torch.distributed's.
    """

    def __init__(
        self,
        data: Path | Sequence[Path],
        recipe: str = "train",
        batch_size: int = 256,
        shuffle: bool = True,
        drop_last: bool = False,
        seed: int = 0,
        workers: int | None = None,
        device: Any = None,
        *,
        size: int | Sequence[int] = 224,
        scale: Sequence[float] | None = None,
        ratio: Sequence[float] | None = None,
        flip: bool | None = None,
        random_crop: bool = False,
        mean: float | Sequence[float] = IMAGENET_MEAN,
        std: float | Sequence[float] = IMAGENET_STD,
        split: str | None = None,
        root: Path | None = None,
        column: str | None = None,
        on_error: str = "raise",
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        torch = import_torch()
        self.batch_size = arguments.whole("batch_size", batch_size, 1)
        self.drop_last = bool(drop_last)
        self.on_error = arguments.choice("on_error", on_error, "raise", "skip")
        self.device = torch.device("cpu" if device is None else device)
        if self.device.type == "cuda" and not torch.cuda.is_available():
            raise ValueError(f"device is {self.device}, and this PyTorch finds no GPU; leave device out to get batches on the CPU")
        self.sampler = Sampler(self.batch_size, self.drop_last, rank, world_size)
        self.skipped = 0
        self.bad_images: dict[str, str] = {}
        local_ranks = os.environ.get("LOCAL_WORLD_SIZE", "")
        settings = {
            "paths": arguments.paths(data),
            "root": arguments.path(root or ""),
            "split": str(split or ""),
            "column": str(column or ""),
            "batch_size": self.batch_size,
            "shuffle": bool(shuffle),
            "seed": arguments.whole("seed", seed) % 2**64,
            # As num_workers=0 does, workers=0 decodes one image at a time.
            "workers": 0 if workers is None else max(1, arguments.whole("workers", workers, 0, 4096)),
            "local_ranks": int(local_ranks) if local_ranks.isdecimal() else 1,
            "skips_bad": self.on_error == "skip",
            "recipe": arguments.choice("recipe", recipe, "train", "val", "crop"),
            "size": arguments.size(size),
            "scale": None if scale is None else arguments.numbers("scale", scale, 2),
            "ratio": None if ratio is None else arguments.numbers("ratio", ratio, 2),
            "flip": None if flip is None else bool(flip),
            "random_crop": bool(random_crop),
            "mean": arguments.shares("mean", mean),
            "std": arguments.shares("std", std),
        }
        self._feed = Feed(settings, os.getcwd(), self.device)
        weakref.finalize(self, self._feed.close)
        opened = self._feed.start().opened
        self.workers: int = opened["workers"]
        self.dataset = Dataset(opened["samples"], opened.get("classes", []))
        self.sampler.samples = len(self.dataset)
        for warning in opened.get("warnings", []):
            warnings.warn(warning, stacklevel=2)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy starts a process of its own."""
        vars(self).update(state)
        weakref.finalize(self, self._feed.close)

    def __len__(self) -> int:
        return self.sampler.batches()

    def __iter__(self) -> Epoch:
        return self._begin_epoch()

    def _begin_epoch(self) -> Epoch:
        """The hook for a traced job replaces __iter__, and calls this."""
        return Epoch(self, self.sampler.begin_epoch())

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order and the crops of the passes from now on. Until it is called, each pass is the next epoch."""
        self.sampler.set_epoch(epoch)

    def close(self) -> None:
        """Ends the process now, and not only once the Loader is collected. Another pass would start it again."""
        self._feed.close()

    def __enter__(self) -> Loader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def import_torch() -> Any:
    try:
        import torch
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"iobound.Loader needs PyTorch 2.0 or later in this Python: {error}", name=error.name) from error
    return torch

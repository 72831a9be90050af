"""A run's recipe as torchvision's transforms."""

from __future__ import annotations

import contextlib
import random
from typing import Any

from iobound.protocol import RefusalError


def geometry(transforms: Any, settings: dict[str, Any]) -> list[Any]:
    """The steps of decode/plan.go, as a training script would write them."""
    recipe = settings["recipe"]
    _, height, width = settings["shape"]
    crop = transforms.RandomCrop if settings["random_crop"] else transforms.CenterCrop

    def resized(image: Any, factor: float) -> Any:
        return transforms.functional.resize(image, [max(1, round(image.height * factor)), max(1, round(image.width * factor))])

    def cover(image: Any) -> float:
        return float(max(height / image.height, width / image.width))

    if recipe == "train":
        return [transforms.RandomResizedCrop((height, width), settings["area"], settings["aspect"])]
    if recipe == "val":
        return [lambda image: resized(image, cover(image) * 256 / 224), crop((height, width))]
    if recipe == "crop" and "side" in settings:
        return [lambda image: crop(min(random.randint(*settings["side"]), *image.size))(image), transforms.Resize((height, width))]
    if recipe == "crop":
        return [lambda image: resized(image, cover(image)) if cover(image) > 1 else image, crop((height, width))]
    if recipe == "detect":
        short, long = settings.get("scale", (600, 1000))
        return [lambda image: resized(image, min(short / min(image.size), long / max(image.size)))]
    return []


def import_transforms() -> Any:
    try:
        from torchvision import transforms
    except ImportError as error:
        raise RefusalError("unavailable", f"cannot import torchvision ({error})") from error
    with contextlib.suppress(ImportError):
        from torchvision.transforms import v2

        if hasattr(v2, "ToImage"):  # before that, v2 was a preview
            return v2
    return transforms


def make_transform(torch: Any, settings: dict[str, Any]) -> Any:
    transforms = import_transforms()
    steps = geometry(transforms, settings)
    if settings["flip"]:
        steps.append(transforms.RandomHorizontalFlip())
    steps.append(transforms.PILToTensor())
    if settings["pixels"] == "float32":
        to_float = (
            transforms.ToDtype(torch.float32, scale=True) if hasattr(transforms, "ToDtype") else transforms.ConvertImageDtype(torch.float32)
        )
        steps += [to_float, transforms.Normalize([m / 255 for m in settings["mean"]], [s / 255 for s in settings["std"]])]
    return transforms.Compose(steps)

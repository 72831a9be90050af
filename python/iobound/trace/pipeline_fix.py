"""Finds the iobound.Loader that does what a DataLoader does, or says what stands in the way.

What is timed is the very code that the user is shown.
"""

from __future__ import annotations

import importlib
import os
from typing import Any

import torch
from torch.utils.data import BatchSampler, DistributedSampler, RandomSampler, SequentialSampler, default_collate

from . import process
from .changes import ObstacleError
from .steps import derives_from
from .tensor_decoding import is_torchvisions, per_channel, plain

Arguments = dict[str, Any]

DEFAULTS = {
    "shuffle": True,
    "drop_last": False,
    "size": 224,
    "scale": (0.08, 1.0),
    "ratio": (3 / 4, 4 / 3),
    "random_crop": False,
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}
GEOMETRY = ("RandomResizedCrop", "Resize", "CenterCrop", "RandomCrop")
# These only change the pixels' type.
TO_TENSOR = ("PILToTensor", "ToImage", "ToPureTensor")
TO_FLOAT = ("ToTensor", "ToDtype", "ConvertImageDtype")
KNOWN = (*GEOMETRY, *TO_TENSOR, *TO_FLOAT, "RandomHorizontalFlip", "Normalize")
CHECKED_LABELS = 1000
CODE_COLUMNS = 72


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise ObstacleError(otherwise)


def name_of(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def flattened(transform: Any) -> list[Any]:
    if transform is None:
        return []
    if name_of(transform) == "Compose" and isinstance(getattr(transform, "transforms", None), (list, tuple)):
        return [step for inner in transform.transforms for step in flattened(inner)]
    return [transform]


def steps_of(dataset: Any) -> list[Any]:
    """Looks through wrappers such as Subset, to name a transform before it names those."""
    while getattr(dataset, "transform", None) is None and hasattr(dataset, "dataset"):
        dataset = dataset.dataset
    return flattened(getattr(dataset, "transform", None))


def pair(size: Any) -> tuple[int, ...]:
    return (size, size) if isinstance(size, int) else tuple(size) * (2 // len(size))


def check_step(step: Any) -> None:
    name = name_of(step)
    require(name in KNOWN, f"it has no {name}")
    require(is_torchvisions(type(step)), f"it has torchvision's {name}, and not {type(step).__module__.partition('.')[0]}'s")
    if name in ("RandomResizedCrop", "Resize"):
        mode = getattr(step.interpolation, "value", step.interpolation)
        require(mode in ("bilinear", 2), f"its {name} is bilinear, and not {mode}")
        require(step.antialias is not False, f"its {name} always antialiases")
    require(name != "RandomCrop" or not step.padding and not step.pad_if_needed, "its RandomCrop has no padding")
    require(name != "RandomHorizontalFlip" or step.p == 0.5, "its RandomHorizontalFlip has only p=0.5")
    require(name not in ("ToDtype", "ConvertImageDtype") or step.dtype == torch.float32, f"its {name} gives only float32")


def geometry_arguments(steps: list[Any]) -> Arguments:
    names = [name_of(step) for step in steps]
    require(steps, "it always crops, and your transforms do not")
    crop = steps[-1]
    if names == ["RandomResizedCrop"]:
        return {"recipe": "train", "size": pair(crop.size), "scale": tuple(crop.scale), "ratio": tuple(crop.ratio)}
    is_crop = names[-1] in ("CenterCrop", "RandomCrop")
    require(is_crop and names[:-1] in ([], ["Resize"]), f"it has no recipe of {' and '.join(names)} alone")
    cropping = {"size": pair(crop.size), "random_crop": names[-1] == "RandomCrop"}
    if len(steps) == 1:
        return {"recipe": "crop", **cropping}
    resize, (height, width) = steps[0], pair(crop.size)
    sides = [resize.size] if isinstance(resize.size, int) else list(resize.size or ())
    fits = height == width and sides == [round(height * 256 / 224)] and resize.max_size is None
    require(fits, "its Resize takes the shorter side to 256/224 of a square crop, and to no other size")
    return {"recipe": "val", **cropping}


def pixel_arguments(steps: list[Any]) -> Arguments:
    scaled = [step for step in steps if name_of(step) in TO_FLOAT and getattr(step, "scale", True)]
    require(scaled, "it scales pixels to floats from 0 to 1, and your transforms do not")
    normalising = [step for step in steps if name_of(step) == "Normalize"]
    if not normalising:
        return {"mean": 0, "std": 1}
    require(len(normalising) == 1, "it has only one Normalize")
    mean, std = per_channel(normalising[0].mean), per_channel(normalising[0].std)
    require(max(mean + std) <= 1, "its Normalize takes no value above 1")
    return {"mean": mean, "std": std}


def recipe_arguments(steps: list[Any]) -> Arguments:
    geometry = geometry_arguments([step for step in steps if name_of(step) in GEOMETRY])
    if len(set(geometry["size"])) == 1:
        geometry["size"] = geometry["size"][0]
    flips = any(name_of(step) == "RandomHorizontalFlip" for step in steps)
    if flips != (geometry["recipe"] == "train"):
        geometry["flip"] = flips
    return {**geometry, **pixel_arguments(steps)}


def check_dataset(dataset: Any) -> None:
    name = type(dataset).__name__
    is_folder = derives_from(type(dataset), "DatasetFolder") and is_torchvisions(type(dataset).__getitem__)
    require(is_folder, f"it stands in for ImageFolder, and cannot tell what {name} does")
    require(is_torchvisions(dataset.loader), f"it cannot tell what the loader function of your {name} does")
    require(dataset.target_transform is None, "it has no target_transform")
    for path, label in dataset.samples[:: max(1, len(dataset.samples) // CHECKED_LABELS)]:
        folder = os.path.relpath(path, dataset.root).partition(os.sep)[0]
        require(dataset.class_to_idx.get(folder) == label, f"the labels of your {name} are not those of its folders")


def batch_arguments(loader: Any) -> Arguments:
    require(loader.collate_fn is default_collate, f"it has no collate_fn such as {name_of(loader.collate_fn)}")
    batches = loader.batch_sampler
    require(type(batches) is BatchSampler, f"it has no batch sampler such as {name_of(batches)}")
    sampler = batches.sampler
    is_plain = isinstance(sampler, RandomSampler) and not sampler.replacement and len(sampler) == len(loader.dataset)
    require(is_plain or type(sampler) in (SequentialSampler, DistributedSampler), f"it has no sampler such as your {name_of(sampler)}")
    return {"batch_size": batches.batch_size, "shuffle": is_plain or getattr(sampler, "shuffle", False), "drop_last": batches.drop_last}


def code_for(loader: Any) -> str:
    steps = steps_of(loader.dataset)
    for step in steps:
        check_step(step)
    check_dataset(loader.dataset)
    recipe = recipe_arguments(steps)
    arguments = {"recipe": recipe.pop("recipe"), **batch_arguments(loader), **recipe}
    if process.gpus_in_use():
        arguments["device"] = "cuda"
    named = [f"{name}={plain(value)!r}" for name, value in arguments.items() if name not in DEFAULTS or value != DEFAULTS[name]]
    lines = [f"loader = iobound.Loader({os.fspath(loader.dataset.root)!r}"]
    for argument in named:
        if len(f"{lines[-1]}, {argument})") <= CODE_COLUMNS:
            lines[-1] += f", {argument}"
        else:
            lines[-1] += ","
            lines.append(f"    {argument}")
    return "\n".join(["import iobound", *lines]) + ")"


def make(code: str, dataset: Any, program: str) -> Any:
    """Runs the code with the hook's own copy of the package, since the job's Python need not have one."""
    package = importlib.import_module("_iobound")
    vars(package.binary)["find"] = lambda: program
    scope = {"iobound": package}
    exec(code.partition("\n")[2], scope)
    made = scope["loader"]
    if len(made.dataset) != len(dataset) or made.dataset.classes != dataset.classes:
        made.close()
        raise ObstacleError(f"it finds other images or classes in {dataset.root} than your {type(dataset).__name__} has")
    return made

"""Rewrites an ImageFolder of Pillow transforms to decode to uint8 tensors, which torchvision resizes faster.

What is timed is the very code that the user is shown.
"""

from __future__ import annotations

import enum
import inspect
import types
from typing import Any

import torch

from .patches import Patches

HEAD = """from torchvision.io import ImageReadMode, decode_image, read_file
from torchvision.transforms import v2
dataset.loader = lambda path: decode_image(read_file(path), ImageReadMode.RGB)
dataset.transform = v2.Compose(["""

# Each does the same to a tensor as to a Pillow image, and keeps its arguments in attributes of the same names.
SAME_IN_V2 = {
    "AutoAugment",
    "CenterCrop",
    "ColorJitter",
    "Normalize",
    "RandAugment",
    "RandomCrop",
    "RandomErasing",
    "RandomGrayscale",
    "RandomHorizontalFlip",
    "RandomResizedCrop",
    "RandomVerticalFlip",
    "Resize",
    "TrivialAugmentWide",
}
TO_FLOAT = "v2.ToDtype(torch.float32, scale=True)"
REPLACEMENTS = {"ToTensor": TO_FLOAT, "PILToTensor": "", "ToImage": "", "ToPureTensor": "v2.ToPureTensor()"}


def folder_in(dataset: Any) -> Any:
    """Looks through Subsets."""
    while hasattr(dataset, "indices") and hasattr(dataset, "dataset"):
        dataset = dataset.dataset
    return dataset


def is_torchvisions(value: Any) -> bool:
    return str(getattr(value, "__module__", "")).startswith("torchvision.")


def plain(value: Any) -> Any:
    """Turns tensors and NumPy's values into Python's, which can be typed."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, (list, tuple)):
        items = [plain(item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


def per_channel(values: Any) -> tuple[float, ...]:
    """Reads Normalize's mean or standard deviation, which may be one number, or a tensor of any shape."""
    flat = torch.as_tensor(plain(values), dtype=torch.float64, device="cpu").flatten()
    return tuple(round(value, 7) for value in flat.tolist())


def literal(value: Any) -> str:
    return f"v2.{type(value).__name__}.{value.name}" if isinstance(value, enum.Enum) else repr(plain(value))


def same_value(a: Any, b: Any) -> bool:
    return literal(a).strip("[]()") == literal(b).strip("[]()")


def step_code(step: Any, v2: Any) -> str | None:
    name = type(step).__name__
    if not is_torchvisions(type(step)):
        return None
    if name in ("ToDtype", "ConvertImageDtype"):
        return f"v2.ToDtype({step.dtype}, scale={getattr(step, 'scale', True)})"
    if name not in SAME_IN_V2:
        return REPLACEMENTS.get(name)
    arguments = []
    for parameter in inspect.signature(getattr(v2, name)).parameters.values():
        value = getattr(step, parameter.name, None)
        if name == "Normalize" and parameter.name in ("mean", "std"):
            value = list(per_channel(value))
        is_default = value is None or same_value(value, parameter.default) or getattr(value, "value", None) == parameter.default is not None
        if parameter.name != "antialias" and not is_default:
            arguments.append(f"{parameter.name}={literal(value)}")
    return f"v2.{name}({', '.join(arguments)})"


def code_for(dataset: Any, _options: dict[str, Any]) -> str | None:
    folder = folder_in(dataset)
    compose = getattr(folder, "transform", None)
    uses_pillow = getattr(getattr(folder, "loader", None), "__name__", "") in ("default_loader", "pil_loader")
    if not uses_pillow or not is_torchvisions(type(folder).__getitem__) or type(compose).__name__ != "Compose":
        return None
    from torchvision.transforms import v2

    if not hasattr(v2, "ToImage"):  # before that, v2 was a preview
        return None
    steps = [step_code(step, v2) for step in compose.transforms]  # type: ignore[union-attr]
    if None in steps:
        return None
    return "\n".join([HEAD, *(f"    {step}," for step in steps if step), "])"])


def apply(patches: Patches, dataset: Any, options: dict[str, Any]) -> None:
    rewritten = types.SimpleNamespace()
    exec(options["code"], {"torch": torch, "dataset": rewritten})
    for name, value in vars(rewritten).items():
        patches.set(folder_in(dataset), name, value)

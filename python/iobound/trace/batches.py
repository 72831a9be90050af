"""Looks into batches, which may be any nesting of containers around tensors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

MAX_DEPTH = 6


def is_array(value: Any) -> bool:
    return hasattr(value, "ndim") and hasattr(value, "shape")


def children(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, (list, tuple)):
        return list(value)
    return [] if callable(value) else list(getattr(value, "__dict__", {}).values())


def arrays(value: Any, depth: int = MAX_DEPTH) -> Iterator[Any]:
    """Gives the tensors and NumPy arrays, in order."""
    if is_array(value):
        yield value
    elif depth:
        for child in children(value):
            yield from arrays(child, depth - 1)


def stacked_length(value: Any, depth: int = MAX_DEPTH) -> int:
    """Gives the length of the first stack or list of images, or zero."""
    if is_array(value):
        return int(value.shape[0]) if value.ndim >= 4 else 0
    inner = children(value) if depth else []
    for child in inner:
        if length := stacked_length(child, depth - 1):
            return length
    is_list = isinstance(value, (list, tuple))
    if is_list and all(is_array(child) and child.ndim == 3 or isinstance(child, Mapping) or hasattr(child, "getbands") for child in inner):
        return len(inner)
    return 0


def count_samples(batch: Any, batch_size: int) -> int:
    """The loader's batch size bounds the count, since a collate function may stack several views of a sample.

    Without one, the data set gives single samples or whole batches.
    """
    length = stacked_length(batch)
    if batch_size <= 1:
        return length or 1
    first = next((array for array in arrays(batch) if array.ndim), None)
    if not length and first is not None:
        length = int(first.shape[0])
    return min(length, batch_size) or batch_size


def describe(batch: Any) -> dict[str, Any]:
    """Gives the batch's size in bytes, and the type and the channels, height and width of its first image."""
    found = list(arrays(batch))
    facts: dict[str, Any] = {"batch_bytes": sum(size_of(array) for array in found)}
    image = next((array for array in found if array.ndim >= 3), None)
    if image is not None:
        shape = [int(side) for side in image.shape[-3:]]
        facts["shape"] = shape[-1:] + shape[:2] if shape[-1] <= 4 < shape[0] else shape
        facts["dtype"] = str(image.dtype).rpartition(".")[2]
    return facts


def size_of(array: Any) -> int:
    return int(array.numel() * array.element_size() if hasattr(array, "element_size") else getattr(array, "nbytes", 0))

"""Says which step of loading, if any, a call is."""

from __future__ import annotations

import inspect
import os
import sysconfig
import types
from typing import Any, NamedTuple

from . import events


class Step(NamedTuple):
    name: str
    # "read", "decode", "transform", "collate" or "other".
    kind: str
    # Where the user's own code defines it.
    file: str = ""
    line: int = 0
    # "object" or "function" for a transform, as that decides what counts as a part of it.
    form: str = ""


READ = Step("read", "read")
DECODE = Step("decode", "decode")
# Pillow's conversion to RGB belongs to decoding, unless a transform asks for it.
CONVERT = Step("decode", "decode", form="function")
# In these a worker waits for other processes, and not for storage. iobound's Go code knows them by name.
LOCK = Step("waiting for a lock", "other")
MANAGER = Step("calls to a Manager", "other")

KNOWN = {
    ("PIL.Image", "open"): DECODE,
    ("PIL.Image", "convert"): CONVERT,
    ("torchvision.io.image", "read_file"): READ,
    ("torch.serialization", "load"): READ,
    ("numpy.lib.npyio", "load"): READ,
    ("numpy.lib._npyio_impl", "load"): READ,
    ("multiprocessing.synchronize", "__enter__"): LOCK,
    ("filelock._api", "__enter__"): LOCK,
    ("filelock._api", "acquire"): LOCK,
}
READERS = {
    "boto3",
    "botocore",
    "fsspec",
    "gzip",
    "h5py",
    "http",
    "httpx",
    "pyarrow",
    "requests",
    "socket",
    "tarfile",
    "urllib",
    "zarr",
    "zipfile",
}
DECODERS = {"av", "decord", "imageio", "jpeg4py", "nibabel", "pydicom", "pyvips", "rasterio", "simplejpeg", "tifffile", "turbojpeg"}
# These count as libraries also when they are run from a clone.
LIBRARIES = {
    "albumentations",
    "detectron2",
    "kornia",
    "mmcv",
    "mmdet",
    "monai",
    "timm",
    "torch",
    "torchvision",
    "ultralytics",
    "webdataset",
}
TRANSFORM_MODULES = (
    "transform",
    "augment",
    "albumentations",
    "kornia",
    "imgaug",
    "image_processing",
    "timm.data.random_erasing",
    "timm.data.mixup",
)
LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), events.FOLDER, "<frozen")
SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
COMPREHENSIONS = ("<listcomp>", "<dictcomp>", "<setcomp>")
# These are methods, whatever their first argument is called.
METHODS = ("__getitem__", "__getitems__", "__call__")


def is_users(code: types.CodeType, module: str) -> bool:
    path = code.co_filename
    return module.partition(".")[0] not in LIBRARIES and "-packages" + os.sep not in path and not path.startswith(LIBRARY_FOLDERS)


def place_of(code: types.CodeType, module: str) -> tuple[str, int]:
    return (code.co_filename, code.co_firstlineno) if is_users(code, module) else ("", 0)


def known_step(module: str, name: str) -> Step | None:
    package = module.partition(".")[0]
    if (module, name) in KNOWN:
        return KNOWN[module, name]
    if package == "PIL":
        return DECODE if name == "load" and module != "PIL.Image" else None
    if package in DECODERS or module.startswith(("skimage.io", "torchvision.io")):
        return DECODE
    return READ if package in READERS else None


def derives_from(owner: type, name: str) -> bool:
    return any(base.__name__ == name for base in owner.__mro__)


def classify(code: types.CodeType, module: str, args: tuple[Any, ...]) -> Step | None:
    name = code.co_name
    if code.co_flags & SUSPENDABLE or not code.co_flags & inspect.CO_NEWLOCALS or name in COMPREHENSIONS:
        return None
    if step := known_step(module, name):
        return step
    is_method = bool(args) and (name in METHODS or code.co_varnames[:1] == ("self",))
    owner = type(args[0]) if is_method else None
    if owner is not None and derives_from(owner, "BaseProxy"):
        return LOCK if name in ("acquire", "__enter__") else MANAGER
    if owner is not None and name in ("__getitem__", "__getitems__") and derives_from(owner, "Dataset"):
        return Step(f"{owner.__name__}.{name}", "other", *place_of(code, module))
    is_own = is_users(code, module)
    if not is_own and not any(mark in module for mark in TRANSFORM_MODULES):
        return None
    if owner is not None and name in ("__call__", "forward"):
        return callable_object(args[0], code, module)
    if name.startswith("__") and name != "__getitem__" or not is_own and (is_method or name.startswith("_")):
        return None
    label = f"{owner.__name__}.{name}" if owner is not None else name.strip("<>")
    inputs = args[1:] if is_method else args
    # A function of a path or an index gets the image itself.
    if is_own and (
        not inputs
        or isinstance(inputs[0], (str, bytes, os.PathLike))
        or hasattr(inputs[0], "__index__")
        and not getattr(inputs[0], "ndim", 0)
    ):
        return Step(label, "other", *place_of(code, module))
    return Step(label, "transform", *place_of(code, module), "function")


def callable_object(target: Any, code: types.CodeType, module: str) -> Step | None:
    """A Compose and its like are no step. Nor is a Lambda, whose function has the better name."""
    owner = type(target)
    if hasattr(target, "transforms") or owner.__name__ in ("Lambda", "Sequential", "StandardTransform"):
        return None
    place = place_of(code, module)
    if not place[0]:
        # The user's subclass of a library's transform is called through the library's code.
        own_methods = [value.__code__ for value in vars(owner).values() if isinstance(value, types.FunctionType)]
        place = place_of(own_methods[0], owner.__module__) if own_methods else place
    return Step(owner.__name__, "transform", *place, "object")


def is_apart(inner: Step, outer: Step) -> bool:
    """Reports whether a step that runs inside another gets time of its own."""
    if outer in (LOCK, MANAGER):
        return False
    if inner in (LOCK, MANAGER):
        return True
    if outer.kind in ("read", "decode"):
        return inner is READ and outer.kind == "decode"
    if inner is READ or inner is DECODE or outer.kind == "other":
        return True  # Pillow decodes in whatever first uses the pixels
    if inner.form != "object" or inner.name == outer.name:
        return inner.name.endswith(".__getitem__") and inner.kind == "other"
    # A library's transform is one step, whatever it is made of.
    return outer.kind == "collate" or bool(outer.file or inner.file)

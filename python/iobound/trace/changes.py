"""The fixes that are made inside a worker, and the lines that a user types for each."""

from __future__ import annotations

import builtins
import contextlib
import ctypes
import os
import sys
import zlib
from typing import Any, Callable

import torch

from . import profiler, tensor_decoding
from .patches import Handler, Patches

Options = dict[str, Any]

# The functions with which the usual BLAS and OpenMP libraries cap their threads.
THREAD_SETTERS = (
    "openblas_set_num_threads",
    "openblas_set_num_threads64_",
    "scipy_openblas_set_num_threads",
    "scipy_openblas_set_num_threads64_",
    "MKL_Set_Num_Threads",
    "omp_set_num_threads",
)


class ObstacleError(Exception):
    """A change does not suit the job. A message says why, and follows "since"."""


def thread_libraries() -> list[str]:
    with contextlib.suppress(OSError), open("/proc/self/maps") as maps:
        paths = {line.split(maxsplit=5)[-1].strip() for line in maps}
        return [path for path in paths if any(mark in os.path.basename(path) for mark in ("openblas", "mkl_rt", "omp"))]
    return []


def cap_threads(patches: Patches, _dataset: Any, _options: Options) -> None:
    """Also overrules a data set that raises the number again."""
    setters = [(torch, "set_num_threads")]
    if "cv2" in sys.modules:
        setters.append((sys.modules["cv2"], "setNumThreads"))
    for module, name in setters:
        getattr(module, name)(1)
        patches.intercept(module, name, lambda *_: None)
    for path in thread_libraries():
        with contextlib.suppress(OSError):
            library = ctypes.CDLL(path)
            for name in THREAD_SETTERS:
                getattr(library, name, lambda _: None)(1)


def threads_code(_dataset: Any, _options: Options) -> str:
    lines = ["def init_worker(worker):", "    torch.set_num_threads(1)"]
    if "cv2" in sys.modules:
        lines.append("    cv2.setNumThreads(1)")
    return "\n".join([*lines, "    threadpoolctl.threadpool_limits(1)", "DataLoader(..., worker_init_fn=init_worker)"])


def widen_affinity(patches: Patches, _dataset: Any, options: Options) -> None:
    before = os.sched_getaffinity(0)
    patches.undoings.append(lambda: os.sched_setaffinity(0, before))
    os.sched_setaffinity(0, options["cpus"])
    patches.intercept(os, "sched_setaffinity", lambda *_: None)


def affinity_code(_dataset: Any, options: Options) -> str:
    cpus = options["cpus"]
    listed = f"range({cpus[0]}, {cpus[-1] + 1})" if cpus[-1] - cpus[0] == len(cpus) - 1 else cpus
    return f"def init_worker(worker):\n    os.sched_setaffinity(0, {listed})\nDataLoader(..., worker_init_fn=init_worker)"


def read_smaller_images(patches: Patches, _dataset: Any, options: Options) -> None:
    """Gives a small copy of some image for each one that is opened.

    As many bytes of the real one are read, so that storage is no faster than it would be.
    """
    copies, endings = options["copies"], tuple(options["endings"])
    real_open = builtins.open

    def substitute(real: Handler, *args: Any, **kwargs: Any) -> Any:
        if not args or not isinstance(args[0], (str, os.PathLike)) or not os.fspath(args[0]).lower().endswith(endings):
            return real(*args, **kwargs)
        path, size = copies[zlib.crc32(os.fsencode(args[0])) % len(copies)]
        with real_open(args[0], "rb", buffering=0) as original:
            original.read(size)
        return real(path, *args[1:], **kwargs)

    profiler.intercept_opening(patches, substitute)


def decode_at_less_size(patches: Patches, _dataset: Any, options: Options) -> None:
    def open_draft(real: Handler, *args: Any, **kwargs: Any) -> Any:
        image = real(*args, **kwargs)
        image.draft("RGB", (options["side"], options["side"]))
        return image

    patches.reroute(sys.modules["PIL.Image"].open, open_draft)


def draft_code(dataset: Any, options: Options) -> str | None:
    if "PIL.Image" not in sys.modules:
        return None
    draft = f'image.draft("RGB", ({options["side"]}, {options["side"]}))'
    if not hasattr(dataset, "loader"):
        # The call that opens the files may lie in a library, such as timm, which the user cannot edit.
        return (
            "from PIL import Image  # at the top of your script\n"
            "def open_reduced(*args, real=Image.open, **kwargs):\n"
            f"    image = real(*args, **kwargs)\n    {draft}\n    return image\n"
            "Image.open = open_reduced"
        )
    return (
        "from PIL import Image\n"
        f'def load(path):\n    image = Image.open(path)\n    {draft}\n    return image.convert("RGB")\n'
        "dataset.loader = load"
    )


def no_code(_dataset: Any, _options: Options) -> str:
    return ""


CHANGES: dict[str, tuple[Callable[[Patches, Any, Options], None], Callable[[Any, Options], str | None]]] = {
    "profile": (profiler.start, no_code),
    "threads": (cap_threads, threads_code),
    "affinity": (widen_affinity, affinity_code),
    "resize": (read_smaller_images, no_code),
    "draft": (decode_at_less_size, draft_code),
    "decode": (tensor_decoding.apply, tensor_decoding.code_for),
}


def code_for(change: str, dataset: Any, options: Options) -> str | None:
    """Gives None if the change does not suit the data set."""
    return CHANGES[change][1](dataset, options) if change else ""


def apply(change: str, patches: Patches, dataset: Any, options: Options) -> None:
    if change:
        CHANGES[change][0](patches, dataset, options)

"""Keeps a job that is being measured from changing the user's files.

Once it is on, what the job writes goes to a shadow tree in iobound's folder, where the job also finds it again.
So saving a checkpoint succeeds, and replaces nothing. landlock.py stops the writers that are not known here.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
import io
import os
import stat
from typing import Any, Callable

from . import events, imports
from .patches import Handler, Intercepted

ROOT = os.path.join(events.FOLDER, "shadow")
# A larger file is not copied for being appended to or renamed. Its shadow starts empty.
MAX_COPY_BYTES = 64 << 20
# Beyond this, the oldest shadows are emptied.
MAX_KEPT_BYTES = 1 << 30
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# Functions that write from C, C++ or Rust: module, owner in it, function, and the position and the name of the path.
NATIVE_WRITERS = (
    ("torch.serialization", "", "_open_zipfile_writer", 0, "name_or_buffer"),
    ("torch.jit._script", "RecursiveScriptModule", "save", 1, "f"),
    ("safetensors.torch", "", "save_file", 1, "filename"),
    ("safetensors.numpy", "", "save_file", 1, "filename"),
    ("cv2", "", "imwrite", 0, "filename"),
)

real_open, real_stat, real_access, real_mkdir = io.open, os.stat, os.access, os.mkdir


def writable_folders() -> list[str]:
    """Gives those that are not shadowed. Compilers' caches hold no model, and native code loads from them."""
    variables = ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "CUDA_CACHE_PATH", "NUMBA_CACHE_DIR")
    defaults = (events.FOLDER, "/proc", "/sys", "~/.triton", "~/.nv", "~/.cache/torch_extensions", "~/.cache/torch/kernels")
    return [os.path.realpath(os.path.expanduser(folder)) for folder in (*map(os.environ.get, variables), *defaults) if folder]


def mode_of(path: str) -> int:
    """Gives zero for a path that leads nowhere."""
    try:
        return real_stat(path).st_mode
    except (OSError, ValueError):
        return 0


def make_folders(path: str) -> None:
    if not mode_of(path):
        make_folders(os.path.dirname(path))
        with contextlib.suppress(FileExistsError):
            real_mkdir(path)


class Shadow:
    def __init__(self) -> None:
        self.on = False
        self.written: list[str] = []

    def is_on(self) -> bool:
        """It is on for all of the job's processes, since any may be handed the model to save."""
        if not self.on and real_access(ROOT, os.F_OK):
            self.on = True
        return self.on

    def guarded(self, path: Any, dir_fd: int | None = None) -> str:
        """Gives the absolute path if it must not be changed, and otherwise nothing."""
        if not isinstance(path, (str, bytes, os.PathLike)) or not self.is_on():
            return ""
        whole = absolute(path, dir_fd)
        mode = mode_of(whole)
        is_stream = mode and not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)
        exempt = tuple(folder + os.sep for folder in writable_folders())
        return "" if is_stream or (os.path.realpath(whole) + os.sep).startswith(exempt) else whole

    def for_reading(self, path: Any, dir_fd: int | None = None) -> Any:
        if not self.on or not isinstance(path, (str, bytes, os.PathLike)):
            return path
        whole = absolute(path, dir_fd)
        mode = mode_of(ROOT + whole)
        return ROOT + whole if stat.S_ISREG(mode) or mode and not mode_of(whole) else path

    def for_writing(self, path: Any, dir_fd: int | None = None, keep: bool = False) -> Any:
        """If keep is set, the shadow starts with what the file holds."""
        whole = self.guarded(path, dir_fd)
        if not whole:
            return path
        shadow, mode = ROOT + whole, mode_of(whole)
        make_folders(shadow if stat.S_ISDIR(mode) else os.path.dirname(shadow))
        if keep and stat.S_ISREG(mode) and not mode_of(shadow):
            with real_open(whole, "rb") as source, real_open(shadow, "wb") as copy:
                copy.write(source.read() if real_stat(whole).st_size <= MAX_COPY_BYTES else b"")
        self.make_room(shadow)
        return shadow

    def make_room(self, newest: str) -> None:
        most_tracked = 64
        sizes = {path: real_stat(path).st_size for path in self.written[-most_tracked:] if path != newest and stat.S_ISREG(mode_of(path))}
        while len(sizes) > 1 and sum(sizes.values()) > MAX_KEPT_BYTES:
            oldest = next(iter(sizes))
            real_open(oldest, "wb").close()
            del sizes[oldest]
        self.written = [*sizes, newest]


SHADOW = Shadow()


def absolute(path: Any, dir_fd: int | None) -> str:
    folder = "" if dir_fd is None else os.readlink(f"/proc/self/fd/{dir_fd}")
    return os.path.abspath(os.path.join(folder, os.fsdecode(path)))


def open_file(real: Handler, file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("opener") is not None:
        return real(file, mode, *args, **kwargs)  # the opener comes to os.open
    if set(mode).isdisjoint("wax+"):
        return real(SHADOW.for_reading(file), mode, *args, **kwargs)
    return real(SHADOW.for_writing(file, keep="w" not in mode), mode, *args, **kwargs)


def open_descriptor(real: Handler, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> Any:
    if flags & WRITING_FLAGS:
        return real(SHADOW.for_writing(path, dir_fd, keep=not flags & os.O_TRUNC), flags, mode, dir_fd=dir_fd)
    return real(SHADOW.for_reading(path, dir_fd), flags, mode, dir_fd=dir_fd)


def look(real: Handler, *args: Any, **kwargs: Any) -> Any:
    if args and SHADOW.on:
        return real(SHADOW.for_reading(args[0], kwargs.get("dir_fd")), *args[1:], **kwargs)
    return real(*args, **kwargs)


def alter(real: Handler, path: Any, *args: Any, **kwargs: Any) -> None:
    """Changes or removes the shadow. The user's own file is left as it is."""
    whole = SHADOW.guarded(path, kwargs.get("dir_fd"))
    if not whole:
        real(path, *args, **kwargs)
    elif mode_of(whole):
        with contextlib.suppress(OSError):  # it may have no shadow
            real(ROOT + whole, *args, **kwargs)
    else:
        real(ROOT + whole, *args, **kwargs)


def make_folder(real: Handler, path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    exists = SHADOW.is_on() and mode_of(absolute(path, dir_fd))
    real(path if exists else SHADOW.for_writing(path, dir_fd), mode, dir_fd=dir_fd)


def rename(real: Handler, src: Any, dst: Any, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None) -> None:
    source = SHADOW.for_writing(src, src_dir_fd, keep=True)
    real(source, SHADOW.for_writing(dst, dst_dir_fd), src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)


def link(real: Handler, src: Any, dst: Any, *args: Any, **kwargs: Any) -> None:
    """Makes an empty file, since a write to a real link would reach its target."""
    dir_fd = kwargs.get("dir_fd", kwargs.get("dst_dir_fd"))
    if SHADOW.guarded(dst, dir_fd):
        real_open(SHADOW.for_writing(dst, dir_fd), "wb").close()
    else:
        real(src, dst, *args, **kwargs)


HANDLERS: dict[Handler, tuple[str, ...]] = {
    open_descriptor: ("open",),
    look: ("stat", "lstat", "access", "listdir", "scandir", "listxattr"),
    alter: ("remove", "unlink", "rmdir", "truncate", "chmod", "chown", "utime", "setxattr"),
    make_folder: ("mkdir",),
    rename: ("rename", "replace"),
    link: ("link", "symlink"),
}


def redirect_native(owner_name: str, name: str, position: int, keyword: str, module: Any) -> None:
    owner = getattr(module, owner_name) if owner_name else module
    real = getattr(owner, name)

    @functools.wraps(real)
    def write(*args: Any, **kwargs: Any) -> Any:
        if len(args) > position:
            args = (*args[:position], SHADOW.for_writing(args[position]), *args[position + 1 :])
        elif keyword in kwargs:
            kwargs[keyword] = SHADOW.for_writing(kwargs[keyword])
        return real(*args, **kwargs)

    setattr(owner, name, write)


def redirect_h5py(module: Any) -> None:
    real: Callable[..., None] = module.File.__init__

    @functools.wraps(real)
    def init(self: Any, name: Any, mode: str = "r", *args: Any, **kwargs: Any) -> None:
        real(self, SHADOW.for_reading(name) if mode == "r" else SHADOW.for_writing(name, keep=mode != "w"), mode, *args, **kwargs)

    module.File.__init__ = init


def install() -> None:
    """Comes before the job's imports, so that no module keeps a function that would get past the shadow."""
    opener: Any = Intercepted(io, "open", open_file)
    builtins.open = io.open = opener
    abilities = (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids)
    for handler, names in HANDLERS.items():
        for name in filter(functools.partial(hasattr, os), names):
            function = Intercepted(os, name, handler)
            setattr(os, name, function)
            for able in abilities:
                if function.real in able:
                    able.add(function)
    for module, *place in NATIVE_WRITERS:
        imports.when_imported(module, functools.partial(redirect_native, *place))  # type: ignore[arg-type]
    imports.when_imported("h5py", redirect_h5py)
    SHADOW.is_on()

"""Turns on all that keeps a measured job from leaving anything behind."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import stat
import tempfile
from collections.abc import Iterator

from . import events, landlock, shadow

TEMPORARY = os.path.join(events.FOLDER, "tmp")


def gather_leftovers() -> None:
    """Gives workers' sockets and semaphores names that iobound removes, since a killed job cannot."""
    config = multiprocessing.current_process()._config  # type: ignore[attr-defined]
    config.setdefault("tempdir", TEMPORARY)
    config["semprefix"] = "/" + os.path.basename(events.FOLDER)


def protect() -> None:
    shadow.make_folders(shadow.ROOT)
    shadow.SHADOW.is_on()
    tempfile.tempdir = TEMPORARY
    # This reaches compilers that the job starts, and leaves os.environ for a job that finds its data by it.
    os.putenv("TMPDIR", TEMPORARY)
    own = dict(files_open_for_writing(os.getpid()))
    # A worker may need a database's lock file. Workers never see the model.
    of_workers = {path for child in multiprocessing.active_children() for _, path in files_open_for_writing(child.pid or 0)}
    for fd, path in own.items():
        divert(fd, path)
    if not landlock.allow_only(["/dev", *shadow.writable_folders(), *of_workers.difference(own.values())]):
        events.write_once("no_landlock")


def files_open_for_writing(pid: int) -> Iterator[tuple[int, str]]:
    folder = f"/proc/{pid}/fd"
    with contextlib.suppress(OSError):
        for fd in sorted(map(int, os.listdir(folder)))[3:]:
            with contextlib.suppress(OSError):
                link = f"{folder}/{fd}"
                path, file = os.readlink(link), os.stat(link)
                is_kept = stat.S_ISREG(file.st_mode) and file.st_nlink > 0 and not path.startswith("/dev/shm/")
                if is_kept and os.lstat(link).st_mode & stat.S_IWUSR and shadow.SHADOW.guarded(path):
                    yield fd, path


def divert(fd: int, path: str) -> None:
    """Points a descriptor that is open already at the shadow. A large file that it also reads may be the data, and becomes read-only."""
    is_read = os.lstat(f"/proc/self/fd/{fd}").st_mode & stat.S_IRUSR
    is_data = is_read and os.fstat(fd).st_size > shadow.MAX_COPY_BYTES
    other = os.open(path, os.O_RDONLY if is_data else os.O_RDWR)
    os.lseek(other, os.lseek(fd, 0, os.SEEK_CUR), os.SEEK_SET)
    os.dup2(other, fd, inheritable=os.get_inheritable(fd))
    os.close(other)

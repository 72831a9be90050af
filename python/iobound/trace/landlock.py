"""Has the kernel refuse writes outside some places, for this thread and all that it starts. It needs Linux 5.13."""

from __future__ import annotations

import contextlib
import ctypes
import os
import stat
import struct
import sys
from collections.abc import Iterable

# From linux/landlock.h and linux/prctl.h. The system calls have the same numbers on every architecture.
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_FOR_VERSION = PATH_BENEATH = 1
SET_NO_NEW_PRIVS = 38
WRITE_FILE, REMOVE_DIR, REMOVE_FILE, MAKE_DIR, MAKE_REG, MAKE_SYM, REFER, TRUNCATE = (1 << bit for bit in (1, 4, 5, 7, 8, 12, 13, 14))


def allow_only(paths: Iterable[str]) -> bool:
    """Reports whether the kernel now does so."""
    if sys.platform != "linux":
        return False
    libc = ctypes.CDLL(None)
    version = libc.syscall(CREATE_RULESET, None, ctypes.c_size_t(0), ASK_FOR_VERSION)
    if version < 1:
        return False
    on_files = WRITE_FILE | (TRUNCATE if version >= 3 else 0)
    on_folders = on_files | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_REG | MAKE_SYM | (REFER if version >= 2 else 0)
    ruleset = libc.syscall(CREATE_RULESET, struct.pack("=Q", on_folders), ctypes.c_size_t(8), 0)
    if ruleset < 0:
        return False
    for path in paths:
        with contextlib.suppress(OSError):
            fd = os.open(path, os.O_PATH)
            access = on_folders if stat.S_ISDIR(os.fstat(fd).st_mode) else on_files
            libc.syscall(ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", access, fd), 0)
            os.close(fd)
    libc.prctl(SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    restricted = bool(libc.syscall(RESTRICT_SELF, ruleset, 0) == 0)
    os.close(ruleset)
    return restricted

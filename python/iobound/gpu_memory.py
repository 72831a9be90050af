"""Reads and bounds a GPU's memory, where CUDA's own figures and errors do not hold.

Under WSL2 an allocation that does not fit spills into RAM, which is many times slower and raises no error.
An integrated GPU has only RAM, and CUDA counts the page cache and every program's memory as used.
"""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path
from typing import Any

MEMINFO = "/proc/meminfo"
# This is the device through which WSL2 and its containers reach the GPU.
WSL_DEVICE = "/dev/dxg"
# Kernels and libraries' handles take memory that PyTorch's allocator does not count.
UNCOUNTED_BYTES = 512 << 20
# The rest of the available RAM is left to the system and to the loaders that are timed.
INTEGRATED_SHARE = 0.75


def on_wsl() -> bool:
    return os.path.exists(WSL_DEVICE) or "microsoft" in platform.release().lower()


def available_ram() -> int:
    """Includes the page cache, which the kernel gives up. Returns 0 if it is not known."""
    try:
        found = re.search(r"^MemAvailable:\s*(\d+) kB", Path(MEMINFO).read_text(), re.MULTILINE)
    except OSError:
        return 0
    return int(found[1]) << 10 if found else 0


class GPUMemory:
    """The memory of PyTorch's current GPU."""

    def __init__(self, torch: Any) -> None:
        self.cuda = torch.cuda
        self.integrated = bool(self.cuda.get_device_properties(self.cuda.current_device()).is_integrated)
        self.spills = on_wsl()

    def free_and_total(self) -> tuple[int, int]:
        free, total = self.cuda.mem_get_info()
        if self.integrated:
            free = min(total, max(free, available_ram()))
        return free, total

    def used(self) -> int:
        """What is in use on the GPU, or 0 where CUDA's figure is no sign of another job."""
        if self.integrated or self.spills:
            return 0
        free, total = self.free_and_total()
        return total - free

    def bound(self, held_by_others: int) -> None:
        """Makes PyTorch raise its out-of-memory error where the driver would spill, or take all of the RAM."""
        free, total = self.free_and_total()
        if self.integrated:
            usable = free * INTEGRATED_SHARE
        elif self.spills:
            usable = min(free, total - held_by_others) - UNCOUNTED_BYTES
        else:
            return
        self.cuda.set_per_process_memory_fraction(max(0.0, usable / total))

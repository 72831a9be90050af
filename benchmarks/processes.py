"""Reads the memory and the CPU time of a process and its descendants."""

import os
import re
import time
from pathlib import Path

# Processes are idle if they use less than IDLE_CPUS for IDLE_SECONDS.
IDLE_CPUS, IDLE_SECONDS = 0.1, 0.3


def proc_text(pid: int, file: str) -> str:
    """Is empty for a process that has just ended."""
    try:
        return Path(f"/proc/{pid}/{file}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def proc_number(pid: int, file: str, key: str) -> int:
    found = re.search(rf"^{key}:\s+(\d+)", proc_text(pid, file), re.MULTILINE)
    return int(found[1]) if found else 0


def tree(root: int) -> list[int]:
    # Not every kernel lists a process's children.
    parents = {int(name): proc_number(int(name), "status", "PPid") for name in os.listdir("/proc") if name.isdecimal()}
    members = [root]
    for member in members:
        members.extend(pid for pid, parent in parents.items() if parent == member)
    return members


def tree_pss(root: int) -> int:
    """Returns bytes. PSS counts a page that the processes share once."""
    return 1024 * sum(proc_number(pid, "smaps_rollup", "Pss") for pid in tree(root))


def tree_cpu_seconds(root: int) -> float:
    user_and_system = slice(11, 13)
    ticks = sum(int(field) for pid in tree(root) for field in proc_text(pid, "stat").rpartition(")")[2].split()[user_and_system])
    return ticks / os.sysconf("SC_CLK_TCK")


def await_idle(root: int) -> None:
    while True:
        before = tree_cpu_seconds(root)
        time.sleep(IDLE_SECONDS)
        if 0 <= tree_cpu_seconds(root) - before < IDLE_CPUS * IDLE_SECONDS:
            return

"""Facts about the training process."""

from __future__ import annotations

import os
import socket

import torch
import torch.distributed

from .events import Message


def rank_and_size() -> tuple[int, int]:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


def allowed_cpus() -> list[int]:
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def gpus_in_use() -> list[int]:
    if not torch.cuda.is_initialized():
        return []
    return [index for index in range(torch.cuda.device_count()) if torch.cuda.memory_reserved(index)]


def synchronise() -> None:
    for index in gpus_in_use():
        torch.cuda.synchronize(index)


def describe() -> Message:
    rank, size = rank_and_size()
    gpus = [torch.cuda.get_device_properties(index) for index in gpus_in_use()]
    return {
        "rank": rank,
        "world_size": size,
        "local_size": int(os.environ.get("LOCAL_WORLD_SIZE", 0)),
        "node": socket.gethostname(),
        "gpus": [{"name": gpu.name, "uuid": str(getattr(gpu, "uuid", ""))} for gpu in gpus],
    }

"""Streams the images of a tar shard with Python's tarfile, as WebDataset does."""

from __future__ import annotations

import gzip
import importlib
import os
import tarfile
from collections.abc import Iterator
from typing import Any, BinaryIO

ENDINGS = (".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif", ".jpe", ".jfif")
GZIP, ZSTD = (b"\x1f\x8b\x08",), (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")


def open_zstd(file: BinaryIO) -> Any:
    for name in ("compression.zstd", "backports.zstd", "zstandard"):
        try:
            return importlib.import_module(name).open(file, "rb")
        except ImportError:
            continue
    raise ImportError("this Python cannot read zstd shards: pip install zstandard")


def members(shard: BinaryIO, offset: int, length: int) -> Iterator[bytes]:
    """Gives the images that start within a range of a plain shard, or all of a compressed one."""
    head = shard.read(4)
    start = offset + -offset % tarfile.BLOCKSIZE
    shard.seek(start)
    compressed = head.startswith(GZIP + ZSTD)
    stream: Any = gzip.GzipFile(fileobj=shard) if head.startswith(GZIP) else open_zstd(shard) if compressed else shard
    try:
        # Ignoring zeros also passes over what is no header, which finds the first one of a range.
        with tarfile.open(fileobj=stream, mode="r|", ignore_zeros=True) as archive:
            for member in archive:
                if not compressed and start + member.offset_data - tarfile.BLOCKSIZE >= offset + length:
                    return
                name = os.path.basename(member.name).lower()
                if member.isfile() and name.endswith(ENDINGS) and not name.startswith(".") and (data := archive.extractfile(member)):
                    yield data.read()
    except Exception as error:  # each decompressor has errors of its own
        raise ValueError(f"a damaged shard: {error}") from error

"""Makes large image folders from a few photographs, which alone would give epochs of one batch."""

import contextlib
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path


def link_photos(photos: Path, folder: Path, images: int) -> None:
    """Fills a folder with at least so many links, and one to each photograph."""
    originals = sorted(path for path in photos.resolve().glob("*/*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not originals:
        sys.exit(f"{photos} has no JPEG files in class folders")
    for original in originals:
        class_folder = folder / original.parent.name
        class_folder.mkdir(parents=True, exist_ok=True)
        for copy in range(math.ceil(images / len(originals))):
            (class_folder / f"{copy}-{original.name}").symlink_to(original)


def link_splits(photos: Path, folder: Path, images: int) -> None:
    link_photos(photos, folder / "train", images)
    link_photos(photos, folder / "val", 1)


@contextlib.contextmanager
def linked_copies(photos: str, images: int) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        link_photos(Path(photos), Path(folder), images)
        yield folder

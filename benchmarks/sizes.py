"""Writes the photographs again in three sizes, each as a data set of 4:2:0 JPEGs at quality 90. It needs Pillow."""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

from PIL import Image, ImageOps

LARGE_SIZE = (4000, 3000)
LARGE_COUNT = 24
TILE = (400, 300)


def mosaics(photos: list[Image.Image]) -> Iterator[Image.Image]:
    """Tiles photographs, since an enlarged one would have far less detail than a camera's."""
    tiles = itertools.cycle([ImageOps.fit(photo, TILE) for photo in photos])
    for _ in range(LARGE_COUNT):
        mosaic = Image.new("RGB", LARGE_SIZE)
        for corner in itertools.product(range(0, LARGE_SIZE[0], TILE[0]), range(0, LARGE_SIZE[1], TILE[1])):
            mosaic.paste(next(tiles), corner)
        yield mosaic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder per class, of .JPEG files")
    parser.add_argument("out", type=Path)
    a = parser.parse_args()
    photos = [Image.open(path).convert("RGB") for path in sorted(a.photos.glob("*/*.JPEG"))]
    data_sets = {
        "large": mosaics(photos),
        "256": (ImageOps.cover(photo, (256, 256)) for photo in photos),
        "28": (ImageOps.fit(photo, (28, 28)) for photo in photos),
    }
    for name, images in data_sets.items():
        folder = a.out / name / "photos"
        folder.mkdir(parents=True, exist_ok=True)
        for number, image in enumerate(images):
            image.save(folder / f"{number}.jpg", quality=90, subsampling="4:2:0")


if __name__ == "__main__":
    main()

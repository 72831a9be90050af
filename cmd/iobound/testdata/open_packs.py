"""Packs data with the command in argv, and compares what torchvision, timm and webdataset read with the source."""

import glob
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import timm.data
import webdataset
from PIL import Image
from torchvision.datasets import ImageFolder

CLASSES = ["Zebra", "ant", "great dane"]
COUNT = 12
SIDE = 24


def pack(line: str) -> None:
    subprocess.run([*sys.argv[1:], "pack", *line.split()], check=True, capture_output=True)


def photo(number: int) -> Image.Image:
    """Its red level tells its number, and the other channels have a direction."""
    x, y = np.meshgrid(np.arange(60), np.arange(40))
    return Image.fromarray(np.dstack([np.full_like(x, 20 * number), 4 * x, 6 * y]).astype(np.uint8))


def compare(samples: list[tuple[Image.Image, str]], side: int) -> None:
    """Checks that every photo is there once, with its class's name and its pixels."""
    numbers = []
    for image, name in samples:
        pixels = np.asarray(image.convert("RGB")).astype(int)
        number = round(pixels[..., 0].mean() / 20)
        want = photo(number).resize((side * 3 // 2, side), Image.Resampling.BILINEAR) if side else photo(number)
        error = np.abs(pixels - np.asarray(want)).mean()
        assert name == CLASSES[number % 3] and error <= (3 if side else 0), (number, name, error)
        numbers.append(number)
    assert sorted(numbers) == list(range(COUNT)), numbers


def check_classes() -> None:
    rows = ["path,label"]
    Path("flat").mkdir()
    for number in range(COUNT):
        folder = Path("photos", CLASSES[number % 3])
        folder.mkdir(parents=True, exist_ok=True)
        photo(number).save(folder / f"{number}.png")
        photo(number).save(f"flat/{number}.png")
        rows.append(f"flat/{number}.png,{folder.name}")
    Path("list.csv").write_text("\n".join(rows))
    pack("photos numbers.rec")
    for source in ["photos", "list.csv", "numbers.rec"]:
        for side in [0, SIDE]:
            out, resize = f"out/{source}{side}", f"--resize {side}" if side else ""
            pack(f"{source} {out} --to folder {resize}")
            folder = ImageFolder(out)
            assert source == "numbers.rec" or folder.classes == CLASSES, folder.classes
            compare([(image, CLASSES[label]) for image, label in folder], side)

            # timm sorts names without regard to their case, as it does for the original.
            in_timm = timm.data.ImageDataset(out)
            names = CLASSES if source == "numbers.rec" else list(in_timm.reader.class_to_idx)
            compare([(image, names[label]) for image, label in in_timm], side)

            pack(f"{source} {out}-%03d.tar --shard-size 5 {resize}")
            shards = out + "-{000..002}.tar"
            decoded = webdataset.WebDataset(shards, shardshuffle=False).decode("pil").to_tuple("jpg;png", "cls")
            compare([(image, CLASSES[label]) for image, label in decoded], side)
            streamed = timm.data.create_dataset("wds/", root=".", split=f"{shards}|{COUNT}", batch_size=1)
            compare([(image, CLASSES[label]) for image, label in streamed], side)


def check_masks() -> None:
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 21, (40, 60), dtype=np.uint8)
    paletted = Image.fromarray(classes)
    paletted.putpalette(rng.integers(0, 256, 768, dtype=np.uint8).tobytes())
    masks = [paletted, Image.fromarray(classes > 9), Image.fromarray(classes.astype(np.uint16) * 3000)]
    masks += [Image.fromarray(classes).convert(mode) for mode in ["L", "LA", "RGB", "RGBA"]]
    for folder in ["seg/images", "seg/masks"]:
        Path(folder).mkdir(parents=True)
    for number, mask in enumerate(masks):
        photo(number).save(f"seg/images/{number}.jpg")
        mask.save(f"seg/masks/{number}.png")
    pack("seg seg8 --to folder --resize 8")
    pack("seg seg8.tar --order sequential --resize 8")
    files = zip(sorted(glob.glob("seg8/images/*")), sorted(glob.glob("seg8/masks/*")), strict=True)
    members = webdataset.WebDataset("seg8.tar", shardshuffle=False).to_tuple("jpg", "masks.png")
    for pairs in [files, [map(io.BytesIO, pair) for pair in members]]:
        for original, pair in zip(masks, pairs, strict=True):
            image, mask = map(Image.open, pair)
            assert mask.size == image.size == (12, 8) and mask.mode == original.mode, (mask, original)
            assert mask.getpalette() == original.getpalette()
            assert np.array_equal(mask, original.resize(mask.size, Image.Resampling.NEAREST)), original


check_classes()
check_masks()

"""Writes the JPEGs of a folder, repeated up to a count, in several formats, each with its own library."""

import argparse
import io
import struct
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

CLASSES = 10
ROW_GROUP_BYTES = 100_000_000

# A shard is its samples: a number, an image and a label each.
Shard = list[tuple[int, bytes, int]]


def samples(photos: list[bytes], numbers: range) -> Shard:
    """Each copy gets a comment of its own, or a dictionary would store a photograph just once."""
    comment = b"\xff\xfe\x00\x0a%08d"
    return [(i, photos[i % len(photos)][:2] + comment % i + photos[i % len(photos)][2:], i % CLASSES) for i in numbers]


def write_folder(out: Path, shards: Iterator[Shard], _: int) -> None:
    for label in range(CLASSES):
        (out / str(label)).mkdir()
    for shard in shards:
        for i, image, label in shard:
            (out / f"{label}/{i}.jpg").write_bytes(image)


def as_dataset(shard: Shard) -> Any:
    import datasets

    datasets.disable_progress_bars()
    features = datasets.Features({"image": datasets.Image(), "label": datasets.ClassLabel(num_classes=CLASSES)})
    return datasets.Dataset.from_dict({"image": [s[1] for s in shard], "label": [s[2] for s in shard]}, features)


def write_parquet(out: Path, shards: Iterator[Shard], count: int) -> None:
    for n, shard in enumerate(shards):
        as_dataset(shard).to_parquet(out / f"train-{n:05}-of-{count:05}.parquet")


def write_parquet_pages(out: Path, shards: Iterator[Shard], count: int) -> None:
    """The hardest case for memory: each row group's images are one dictionary page, compressed with Snappy."""
    import pyarrow.parquet as pq

    for n, shard in enumerate(shards):
        table = as_dataset(shard).data.table
        rows = max(1, ROW_GROUP_BYTES * len(table) // table.nbytes)
        pq.write_table(
            table, out / f"train-{n:05}-of-{count:05}.parquet", row_group_size=rows, dictionary_pagesize_limit=2 * ROW_GROUP_BYTES
        )


def write_arrow(out: Path, shards: Iterator[Shard], count: int) -> None:
    import datasets

    datasets.concatenate_datasets([as_dataset(shard) for shard in shards]).save_to_disk(out, num_shards=count)


def write_tar(out: Path, shards: Iterator[Shard], _: int) -> None:
    for n, shard in enumerate(shards):
        with tarfile.open(out / f"train-{n:05}.tar", "w") as archive:
            for i, image, label in shard:
                for name, data in (f"{i}.jpg", image), (f"{i}.cls", b"%d" % label):
                    member = tarfile.TarInfo(name)
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))


def write_zip(out: Path, shards: Iterator[Shard], _: int) -> None:
    with zipfile.ZipFile(out / "train.zip", "w") as archive:
        for shard in shards:
            for i, image, label in shard:
                archive.writestr(f"{label}/{i}.jpg", image)


def write_lmdb(out: Path, shards: Iterator[Shard], _: int) -> None:
    """Caffe's dialect: a Datum with an encoded image."""
    import lmdb

    with lmdb.open(str(out), map_size=1 << 40, sync=False) as database:
        for shard in shards:
            with database.begin(write=True) as transaction:
                for i, image, label in shard:
                    transaction.put(b"%08d_%d.jpg" % (i, i), field(4, image) + bytes([5 << 3, label, 7 << 3, 1]))


def write_tfrecord(out: Path, shards: Iterator[Shard], count: int) -> None:
    for n, shard in enumerate(shards):
        with (out / f"train-{n:05}-of-{count:05}.tfrecord").open("wb") as file:
            for _, image, label in shard:
                features = {b"image/encoded": field(1, field(1, image)), b"image/class/label": field(3, field(1, bytes([label])))}
                example = field(1, b"".join(field(1, field(1, key) + field(2, value)) for key, value in features.items()))
                length = struct.pack("<Q", len(example))
                file.write(length + masked_crc(length) + example + masked_crc(example))


def field(number: int, data: bytes) -> bytes:
    """A protobuf field with a length."""
    head = [number << 3 | 2]
    length = len(data)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + data


def masked_crc(data: bytes) -> bytes:
    import crc32c

    crc = crc32c.crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


WRITERS: dict[str, Callable[[Path, Iterator[Shard], int], None]] = {
    "folder": write_folder,
    "parquet": write_parquet,
    "parquet-pages": write_parquet_pages,
    "arrow": write_arrow,
    "tar": write_tar,
    "zip": write_zip,
    "lmdb": write_lmdb,
    "tfrecord": write_tfrecord,
}


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("photos", type=Path)
    p.add_argument("out", type=Path, help="gets a folder for each format")
    p.add_argument("formats", nargs="+", choices=WRITERS)
    p.add_argument("--count", type=int, required=True)
    p.add_argument("--shards", type=int, default=1)
    a = p.parse_args()
    photos = [path.read_bytes() for path in sorted(a.photos.iterdir())]
    for name in a.formats:
        (a.out / name).mkdir(parents=True)
        shards = (samples(photos, range(a.count * n // a.shards, a.count * (n + 1) // a.shards)) for n in range(a.shards))
        WRITERS[name](a.out / name, shards, a.shards)


if __name__ == "__main__":
    main()

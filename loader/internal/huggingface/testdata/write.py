"""Writes the test files with datasets and pyarrow, and in expected.json what those libraries read from them.

The files in the folder tables have 12 rows. For a harder test, write some elsewhere with --rows 2500
and --padding 200000, and give their folder to the tests in IOBOUND_TEST_TABLES.
"""

import argparse
import io
import json
import os
import random
import shutil
import tempfile
import zlib
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

NAMES = ["cat", "dog", "eel"]
CARD = """---
configs:
- config_name: extra
  data_files:
  - split: train
    path: extra/train-*
- config_name: default
  data_files:
  - split: train
    path: data/train-*
  - split: validation
    path:
    - data/validation-*
---
"""
PLAIN = {"use_dictionary": False}
ENCODINGS: dict[str, dict[str, Any]] = {
    "snappy": {},
    "zstd-v2": {"compression": "zstd", "data_page_version": "2.0"},
    "gzip-plain": {"compression": "gzip", **PLAIN},
    "brotli": {"compression": "brotli", "version": "1.0", "use_compliant_nested_type": False},
    "lz4": {"compression": "lz4"},
    "small-pages": {"compression": "none", "write_batch_size": 2, "data_page_size": 100, "dictionary_pagesize_limit": 200},
    "deltas": {
        "column_encoding": {
            "image.bytes": "DELTA_LENGTH_BYTE_ARRAY",
            "views.list.element.bytes": "DELTA_BYTE_ARRAY",
            "label": "DELTA_BINARY_PACKED",
        },
        **PLAIN,
    },
}


class Writer:
    def __init__(self, rows: int, padding: int) -> None:
        self.rows = rows
        self.padding = padding
        self.random = random.Random(0)
        self.expected: dict[str, Any] = {}

    def png(self) -> bytes:
        out = io.BytesIO()
        Image.frombytes("L", (2, 2), self.random.randbytes(4)).save(out, "PNG")
        size = int(self.padding * self.random.random() ** 4)
        return out.getvalue() + self.random.randbytes(size // 2) + self.random.randbytes(7) * (size // 14)

    def images(self, count: int) -> list[dict[str, Any]]:
        """Some repeat, as they do in a dictionary."""
        images: list[bytes] = []
        for i in range(count):
            images.append(self.random.choice(images) if i % 4 == 3 else self.png())
        return [{"bytes": data, "path": None} for data in images]

    def classified(self, rows: int) -> datasets.Dataset:
        features = datasets.Features({"id": datasets.Value("string"), "image": datasets.Image(), "kind": datasets.ClassLabel(names=NAMES)})
        columns = {"id": [str(i) for i in range(rows)], "image": self.images(rows), "kind": [self.random.randrange(3) for _ in range(rows)]}
        return datasets.Dataset.from_dict(columns, features)

    def expect(self, name: str, table: pa.Table, images: list[str], label: str | None = None) -> None:
        """Notes each row as the checksums of its images, and its label."""

        def checksums(value: Any) -> list[int]:
            if isinstance(value, list):
                return [checksum for item in value for checksum in checksums(item)]
            if isinstance(value, dict):
                value = value["bytes"] or Path(name.split()[0], value["path"]).read_bytes()
            if isinstance(value, str):
                value = Path(value).read_bytes()
            return [] if value is None else [zlib.crc32(value)]

        rows = []
        for row in table.to_pylist():
            labels = row.get(label, [])
            rows.append(
                {"images": checksums([row[column] for column in images]), "label": labels if isinstance(labels, list) else [labels]}
            )
        self.expected[name] = rows

    def encodings(self) -> None:
        """A table without the datasets library's metadata, with columns of other types between those that are read."""
        n = self.rows
        table = pa.table(
            {
                "note": pa.array(["a" * 20 * (i % 2) for i in range(n)], pa.string_view()),
                "source": pa.array(["ab"[i % 2] for i in range(n)]).dictionary_encode(),
                "scores": pa.array([[("a", i % 100)] for i in range(n)], pa.map_(pa.string(), pa.int8())),
                "image": self.images(n),
                "views": [None if i % 5 == 4 else [*self.images(i % 3), *[None] * (i % 2)] for i in range(n)],
                "label": pa.array([self.random.randrange(-1, 1000) for _ in range(n)], pa.int16()),
            }
        )
        rows = n * 2 // 3
        for name, options in ENCODINGS.items():
            path = f"{name}.parquet"
            pq.write_table(table, path, row_group_size=rows, store_schema=False, write_statistics=self.padding > 0, **options)
            self.expect(path, pq.read_table(path), ["image", "views"], "label")
        for path, new, codec in [("stream.arrow", pa.ipc.new_stream, None), ("file.arrow", pa.ipc.new_file, None),
                                 ("lz4.feather", pa.ipc.new_file, "lz4"), ("zstd.arrow", pa.ipc.new_stream, "zstd")]:  # fmt: skip
            with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
                writer.write_table(table, max_chunksize=rows)
            read = pa.ipc.open_file if new is pa.ipc.new_file else pa.ipc.open_stream
            self.expect(path, read(path).read_all(), ["image", "views"], "label")

    def both(self, name: str, data: datasets.Dataset, images: list[str], label: str | None = None) -> None:
        data.to_parquet(f"{name}.parquet")
        self.expect(f"{name}.parquet", pq.read_table(f"{name}.parquet"), images, label)
        with pa.ipc.new_stream(f"{name}.arrow", data.data.schema) as writer:
            writer.write_table(data.data.table)
        self.expect(f"{name}.arrow", datasets.Dataset.from_file(f"{name}.arrow").data.table, images, label)

    def shapes(self) -> None:
        n = self.rows // 3
        sound = [{"bytes": b"RIFF....WAVE", "path": "a.wav"}] * n
        masked = datasets.Dataset.from_dict({"annotation": self.images(n), "sound": sound, "cam.left": self.images(n)})
        masked = masked.cast_column("annotation", datasets.Image()).cast_column("cam.left", datasets.Image())
        self.both("masks", masked, ["cam.left", "annotation"])
        plain = {
            "hash": [b"\x00\x01"] * n,
            "jpg": pa.array([self.png() for _ in range(n)], pa.large_binary()),
            "frames": pa.array([[self.png(), self.png()] for _ in range(n)], pa.list_(pa.binary(), 2)),
            "labels": pa.array([[i, 0.5] for i in range(n)], pa.list_(pa.float32())),
            "objects": [{"bbox": [[0.0, 0.0, 1.0, 1.0]] * (i % 2 + 1)} for i in range(n)],
        }
        self.both("binary", datasets.Dataset(pa.table(plain)), ["jpg", "frames"], "labels")
        words = datasets.Dataset.from_dict({"image": self.images(n), "label": [NAMES[2 - i % 3] for i in range(n)]})
        self.both("words", words, ["image"])
        for name in "words.parquet", "words.arrow":
            for row, number in zip(self.expected[name], words.class_encode_column("label")["label"], strict=True):
                row["label"] = [number]
        pq.write_table(pa.table({"url": ["https://example.com/a.jpg"], "caption": ["a cat"]}), "addresses.parquet")
        views = pa.table({"image": pa.array([b"GIF89a"], pa.binary_view())})
        with pa.ipc.new_stream("views.arrow", views.schema) as writer:
            writer.write_table(views)
        Path("paths/images").mkdir(parents=True)
        for i in range(2):
            Path(f"paths/images/{i}.png").write_bytes(self.png())
        table = pa.table({"image": [{"bytes": None, "path": f"images/{i}.png"} for i in range(2)]})
        pq.write_table(table, "paths/train.parquet")
        names = [f"paths/images/{i}.png" for i in range(2)]
        pq.write_table(pa.table({"file": names, "original": ["a.jpg", "b.jpg"], "mask": names[::-1]}), "names.parquet")
        self.expect("names.parquet", pq.read_table("names.parquet"), ["file", "mask"])
        self.expect("paths", pq.read_table("paths/train.parquet"), ["image"])

    def layouts(self, scratch: str) -> None:
        train = self.classified(self.rows)
        for folder in "hub/data", "hub/extra":
            Path(folder).mkdir(parents=True)
        for i in range(2):
            train.shard(2, i).to_parquet(f"hub/data/train-0000{i}-of-00002.parquet", batch_size=self.rows // 4)
        self.classified(3).to_parquet("hub/data/validation-00000-of-00001.parquet")
        self.classified(2).to_parquet("hub/extra/train-00000-of-00001.parquet")
        Path("hub/README.md").write_text(CARD)
        Path("hub/card.png").write_bytes(self.png())
        loaded = datasets.load_dataset("hub", cache_dir=scratch)
        loaded.save_to_disk("saved", num_shards={"train": 2, "validation": 1})
        for split, data in loaded.items():
            self.expect(f"hub {split}", data.data.table, ["image"], "kind")
            self.expect(f"saved {split}", datasets.load_from_disk("saved")[split].data.table, ["image"], "kind")
            self.expect(f"cache {split}", data.data.table, ["image"], "kind")
        loaded["validation"].filter(lambda kind: kind > 0, input_columns="kind")
        cached = Path(loaded["train"].cache_files[0]["filename"]).parent
        shutil.copytree(cached, "cache/default/0.0.0/0123abcd", ignore=shutil.ignore_patterns("*.lock"))
        # These name the folders of the machine that wrote them.
        for info in Path().glob("**/dataset_info.json"):
            info.write_text(json.dumps({"features": json.loads(info.read_text())["features"]}) + "\n")


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("folder", type=Path, help="a new one")
    p.add_argument("--rows", type=int, default=12)
    p.add_argument("--padding", type=int, default=0, help="the most bytes to add to an image")
    a = p.parse_args()
    a.folder.mkdir(parents=True)
    os.chdir(a.folder)
    datasets.disable_progress_bars()
    writer = Writer(a.rows, a.padding)
    writer.encodings()
    writer.shapes()
    with tempfile.TemporaryDirectory() as scratch:
        writer.layouts(scratch)
    lines = [f"{json.dumps(name)}: {json.dumps(rows, separators=(',', ':'))}" for name, rows in writer.expected.items()]
    Path("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()

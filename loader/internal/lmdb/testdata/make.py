"""Writes the databases of this package's tests with python-lmdb, and what they hold as expected.json."""

import gzip
import io
import json
import pickle
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

import lmdb
import msgpack
import numpy as np
from PIL import Image

HERE = Path(__file__).parent
expected: dict[str, list[str]] = {}


def pixels(i: int) -> np.ndarray:
    return (np.arange(4 * 6 * 3).reshape(4, 6, 3) + i).astype(np.uint8)


def png(i: int) -> bytes:
    """Every third is too large for a leaf."""
    file = io.BytesIO()
    Image.fromarray(pixels(i)).save(file, "PNG")
    return file.getvalue() + bytes(5000 if i % 3 == 0 else 0)


def varint(n: int) -> bytes:
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)


def datum(data: bytes, label: int, encoded: bool) -> bytes:
    head = b"" if encoded else b"\x08\x03\x10\x04\x18\x06"
    return head + b"\x22" + varint(len(data)) + data + b"\x28" + varint(label) + b"\x38" + bytes([encoded])


def write(name: str, entries: dict[bytes, bytes], samples: list[tuple[list[int], list[bytes]]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with lmdb.open(folder) as env:
            # Several transactions leave free pages, and use both meta pages.
            items = list(entries.items())
            for part in (items[::2], items[1::2]):
                with env.begin(write=True) as txn:
                    for key, value in part:
                        txn.put(key, value)
        (HERE / f"{name}.mdb.gz").write_bytes(gzip.compress(Path(folder, "data.mdb").read_bytes(), mtime=0))
    expected[name] = [" ".join(map(str, [*label, *map(zlib.crc32, images)])) for label, images in samples]


def labelled(name: str, value: Callable[[int], bytes], image: Callable[[int], bytes] = png) -> None:
    entries = {b"%d" % i: value(i) for i in range(6)}
    entries[b"__len__"] = pickle.dumps(6)
    entries[b"__keys__"] = pickle.dumps(list(entries))
    write(name, entries, [([i % 3], [image(i)]) for i in range(6)])


def raw(i: int) -> bytes:
    return pixels(i).tobytes()


labelled("caffe_raw", lambda i: datum(pixels(i)[:, :, ::-1].transpose(2, 0, 1).tobytes(), i % 3, False), raw)
labelled("caffe_encoded", lambda i: datum(png(i), i % 3, True))
labelled("pickle", lambda i: pickle.dumps((png(i), i % 3), protocol=2 + i % 4))
labelled("pickle_dict", lambda i: pickle.dumps({"name": "a.png", "index": i, "label": np.int64(i % 3), "image": png(i)}))
labelled("pickle_array", lambda i: pickle.dumps((pixels(i), i % 3), protocol=2 + i % 4), raw)
labelled("msgpack", lambda i: msgpack.packb((png(i), i % 3), use_bin_type=i % 2 == 0))
write(
    "masks",
    {b"%d" % i: msgpack.packb({"mask": png(i + 1), "image": png(i)}) for i in range(4)},
    [([], [png(i), png(i + 1)]) for i in range(4)],
)
# Long keys make a tree of three levels.
write("images", {b"%03d" % i + b"x" * 480: png(i % 2 + 1) for i in range(70)}, [([], [png(i % 2 + 1)]) for i in range(70)])
text = {b"num-samples": b"40"}
for n in range(1, 41):
    text[b"image-%09d" % n] = png(n)
    text[b"label-%09d" % n] = b"word"
write("scene_text", text, [([], [png(n)]) for n in range(1, 41)])
write("no_images", {b"0": pickle.dumps({"atoms": ["C", "H"]})}, [])
del expected["no_images"]
(HERE / "expected.json").write_text(json.dumps(expected) + "\n")

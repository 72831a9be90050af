"""Writes the test files that come from other people's writers: h5py, pickle and WebDataset.

Run it from the top of the clone.
"""

import pickle
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import webdataset
from scipy import sparse

FOLDER = Path("loader/testdata")
NAMES = ["cat/a.jpg", "dog/b b.jpg", "dog/é猫.jpg", "cat/a.jpg"]


def put(group: Any, name: str, value: Any, **storage: Any) -> Any:
    """Stores a value as MATLAB does: dimensions reversed, cells as references, and the class in an attribute."""
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, inner in value.items():
            put(node, field, inner, **(storage if field == "data" else {}))
    elif isinstance(value, list):
        refs = group.file.require_group("#refs#")
        items = [[put(refs, str(len(refs)), item).ref for item in value]]
        node, kind = group.create_dataset(name, data=np.array(items, dtype=h5py.ref_dtype)), "cell"
    elif isinstance(value, str):
        node, kind = group.create_dataset(name, data=np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]), "char"
    else:
        node = group.create_dataset(name, data=np.atleast_2d(value).T, **storage)
        kind = {"float32": "single", "float64": "double"}[node.dtype.name]
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


def write_mat(name: str, variables: dict[str, Any], libver: str = "earliest", **storage: Any) -> None:
    with h5py.File(FOLDER / name, "w", userblock_size=512, libver=libver) as file:
        for variable, value in variables.items():
            put(file, variable, value, **storage)
    with open(FOLDER / name, "r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_mats() -> None:
    images = {"name": NAMES, "set": np.array([[1.0], [1], [2], [1]])}
    write_mat("fast_rcnn_v73.mat", {"imageDir": "data/pets", "images": images, "boxes": {"flip": np.array([0.0, 0, 0, 1])}})
    y, x, c, n = np.mgrid[:2, :3, :3, :4]
    pixels = {"data": (100 * y + 20 * x + 5 * c + n).astype(np.float32), "labels": np.arange(7.0, 11), "set": np.array([1.0, 3, 1, 1])}
    write_mat("pixels_v73.mat", {"images": pixels}, chunks=(3, 2, 2, 1), compression="gzip")
    write_mat("shuffled_v73.mat", {"images": {"data": pixels["data"]}}, shuffle=True, compression="gzip")
    write_mat("superblock3_v73.mat", {"imageDir": "x"}, libver="latest")


def write_roidbs() -> None:
    boxes = [np.ones((count, 4), np.uint16) for count in (2, 1)]
    named = [{"image": f"data/pets/{name}", "height": 8.0, "boxes": b, "flipped": False} for name, b in zip(NAMES, boxes)]
    unnamed = [{"boxes": b, "gt_overlaps": sparse.csr_matrix(b), "flipped": False} for b in boxes]
    faces = [{"image": f"data/mtcnn/images/12/part/{i}", "label": -i, "bbox_target": np.zeros(4), "flipped": False} for i in (0, 1)]
    for name, entries, protocol in [("named", named, 2), ("unnamed", unnamed, 4), ("mtcnn", faces, 5)]:
        (FOLDER / f"{name}_roidb.pkl").write_bytes(pickle.dumps(entries, protocol))


def write_shard() -> None:
    with webdataset.TarWriter(str(FOLDER / "webdataset.tar.gz")) as shard:
        for i in range(3):
            shard.write({"__key__": f"part/{i:03}", "jpg": Path("decode/testdata/formats/420.jpg").read_bytes(), "cls": i + 5, "json": {}})


if __name__ == "__main__":
    write_mats()
    write_roidbs()
    write_shard()

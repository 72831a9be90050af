"""Measures the table of reference demand on this machine's first GPU.

That kind of card's entries are replaced in bench/internal/job/demand/reference.json.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

TABLE = Path(__file__).parent.parent / "bench/internal/job/demand/reference.json"
# Small sizes are for CIFAR and face data sets.
NETWORKS = {
    "alexnet": [224],
    "convnext_tiny": [224],
    "densenet121": [224],
    "efficientnet_b0": [224],
    "googlenet": [224],
    "inception_v3": [299],
    "mobilenet_v2": [224],
    "mobilenet_v3_large": [224],
    "resnet18": [32, 112, 224],
    "resnet34": [224],
    "resnet50": [32, 112, 224],
    "resnet101": [224],
    "resnet152": [224],
    "resnext50_32x4d": [224],
    "swin_t": [224],
    "vgg16": [224],
    "vit_b_16": [224],
}


def save(demand: dict[str, Any]) -> None:
    """Keeps the order of the entries, since the first one's card is the default."""
    entries = {(one["gpu"], one["network"], *one["image_size"]): one for one in [*json.loads(TABLE.read_text()), demand]}
    TABLE.write_text("[\n" + ",\n".join(map(json.dumps, entries.values())) + "\n]\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("iobound")
    parser.add_argument("--out", default="build/reference", help="a folder for the runs' own files")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS), help="measure only these")
    a = parser.parse_args()
    for network in a.networks:
        for size in NETWORKS[network]:
            command = [a.iobound, "run", "--json", f"--network={network}", f"--image-shape=3,{size},{size}", "--gpus=0"]
            command += ["--workers=1,2", "--trials=1", "--duration=1ms", "--loader=none", f"--out={a.out}"]
            demand = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["demand"]
            if demand["source"] != "probe" or demand["lower_bound"]:
                sys.exit("this needs PyTorch and an idle GPU")
            for key in ("trials", "devices", "cpus_used"):
                demand.pop(key, None)
            demand["images_per_sec"] = round(demand["images_per_sec"], 1)
            demand["interval"] = [round(end, 1) for end in demand["interval"]]
            save(demand)
            print(f"| `{network}` | {size} | {demand['images_per_sec']:,.0f} |")


if __name__ == "__main__":
    main()

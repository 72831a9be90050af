"""Ultralytics' detector, from its layout alone, so that nothing is downloaded."""

import glob
import os
import shutil
import sys

from ultralytics import YOLO

for folder in ("images", "labels"):
    os.makedirs(f"boxes/{folder}")
for number, path in enumerate(sorted(glob.glob(sys.argv[1] + "/*/*"))):
    shutil.copy(path, f"boxes/images/{number}.jpg")
    with open(f"boxes/labels/{number}.txt", "w") as labels:
        labels.write("0 0.5 0.5 0.4 0.4\n")
with open("boxes/data.yaml", "w") as data:
    data.write(f"path: {os.path.abspath('boxes')}\ntrain: images\nval: images\nnames: [thing]\n")
# It would fetch this font, which only plots use.
os.makedirs(os.path.join(os.environ["YOLO_CONFIG_DIR"], "Ultralytics"), exist_ok=True)
open(os.path.join(os.environ["YOLO_CONFIG_DIR"], "Ultralytics", "Arial.ttf"), "w").close()

YOLO("yolov8n.yaml").train(
    data="boxes/data.yaml", imgsz=64, batch=4, epochs=1000, device="cpu", plots=False, amp=False, project=os.path.abspath("saved")
)

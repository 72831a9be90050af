"""The train.py of the manual. It sleeps for each image, so that its rate does not depend on the CPUs."""

import os
import time

import torch
from torchvision import datasets, transforms


def pause(image):
    time.sleep(0.005)
    return image


if "WORLD_SIZE" in os.environ:
    torch.distributed.init_process_group("gloo")
steps = transforms.Compose([transforms.CenterCrop(8), pause, transforms.ToTensor()])
loader = torch.utils.data.DataLoader(datasets.ImageFolder("data/train", steps), batch_size=4, num_workers=1, persistent_workers=True)
weight = torch.zeros(1, requires_grad=True)
for _ in range(20):
    for images, _labels in loader:
        (weight * images.sum()).backward()

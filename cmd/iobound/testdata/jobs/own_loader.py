"""A plain loop on iobound.Loader. Its arguments are the data, the workers, a step's milliseconds, and the epochs."""

import sys
import time

import torch

import iobound

root, workers, step, epochs = sys.argv[1:]
loader = iobound.Loader(root, batch_size=32, size=32, workers=int(workers))
torch.set_num_threads(1)
weight = torch.zeros(1, requires_grad=True)
for epoch in range(int(epochs)):
    loader.set_epoch(epoch)
    for images, _ in loader:
        (weight * images[0, 0, 0, 0]).backward()
        time.sleep(int(step) / 1000)

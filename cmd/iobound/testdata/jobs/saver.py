"""Saves in every way that scripts do: every few steps, at an epoch's end, on SIGTERM and at exit."""

import atexit
import ctypes
import os
import pathlib
import pickle
import shutil
import signal
import subprocess

import numpy as np
import torch

model = torch.nn.Linear(3 * 8 * 8, 2)
optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
loader = torch.utils.data.DataLoader([(torch.zeros(3, 8, 8), 0)] * 64, batch_size=4, num_workers=1)
log = open("saved/log.txt", "a")  # noqa: SIM115
libc = ctypes.CDLL(None)


def save(*_):
    torch.save(model.state_dict(), "saved/next.pt")
    os.replace("saved/next.pt", "saved/last.pt")
    torch.load("saved/last.pt")
    shutil.copyfile("saved/last.pt", "saved/best.pt")
    os.makedirs("saved/epoch/1", exist_ok=True)
    np.save("saved/epoch/1/weights.npy", model.weight.detach().numpy())
    pathlib.Path("saved/model.pkl").write_bytes(pickle.dumps(model))
    shutil.rmtree("saved/old", ignore_errors=True)
    log.write("saved\n")
    log.flush()
    subprocess.run("echo changed > saved/best.pt", shell=True, stderr=subprocess.DEVNULL)
    libc.close(libc.creat(b"saved/native.bin", 0o600))


atexit.register(save)
signal.signal(signal.SIGTERM, save)
steps = 0
while True:
    for images, labels in loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images.flatten(1)), labels).backward()
        optimizer.step()
        steps += 1
        if steps % 50 == 2:
            save()
    save()

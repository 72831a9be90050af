"""A training job whose costs are set by its flags, so that the right answer is known. Times are in milliseconds."""

import argparse
import multiprocessing
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, Dataset, IterableDataset, default_collate, get_worker_info

STALL_CHANCE = 0.02


def spin(millis):
    end = time.thread_time() + millis / 1000
    while time.thread_time() < end:
        pass


class Warp:
    def __init__(self, millis):
        self.millis = millis

    def __call__(self, image):
        spin(self.millis)
        return image


def sharpen(image, millis):
    spin(millis)
    return image


class Samples(Dataset):
    def __init__(self, a):
        self.a = a
        self.warp = Warp(a.warp)
        self.lock = multiprocessing.Lock() if a.locked else None

    def __len__(self):
        return self.a.samples

    def __getitem__(self, index):
        time.sleep(self.a.read / 1000)
        if self.lock:
            with self.lock:
                time.sleep(self.a.locked / 1000)
        if self.a.in_thread:
            with ThreadPoolExecutor(self.a.pool) as pool:
                list(pool.map(spin, [self.a.in_thread] * self.a.pool))
        if self.a.stall and random.random() < STALL_CHANCE:
            time.sleep(self.a.stall / 1000)
        for _ in range(self.a.threads and 20):
            torch.ones(1 << 17).mul_(2)  # just large enough for PyTorch to share out
        image = torch.zeros(3, 8, 8) + index % 7
        return sharpen(self.warp(image), self.a.sharpen), index % 2


class Stream(IterableDataset):
    def __init__(self, a):
        self.samples = Samples(a)

    def __iter__(self):
        for index in range(len(self.samples)):
            yield self.samples[index]


class Collate:
    def __init__(self, a):
        self.a = a

    def __call__(self, samples):
        spin(self.a.collate * len(samples))
        batch = default_collate(samples)
        return Parcel(batch, self.a) if get_worker_info() else batch


class Parcel:
    """Costs the process that unpickles it what the flags say. Through shared memory, a batch would cost 1 to 15 ms, by the host's load."""

    def __init__(self, batch, a):
        self.arrays = [tensor.numpy() for tensor in batch]
        self.a = a

    def __reduce__(self):
        return unpack, (self.arrays, self.a.receive, self.a.handover)


def unpack(arrays, computing, waiting):
    spin(computing)
    time.sleep(waiting / 1000)
    return [torch.from_numpy(array) for array in arrays]


class InitWorker:
    def __init__(self, a):
        self.a = a

    def __call__(self, worker):
        time.sleep(self.a.worker_start / 1000)
        if self.a.one_cpu:
            os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        if self.a.own_cpu:
            os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[worker]])
        if self.a.threads:
            torch.set_num_threads(self.a.threads)


def parse():
    parser = argparse.ArgumentParser(description=__doc__)
    per_sample = ("read", "warp", "sharpen", "collate", "slow-rank-read", "stall", "locked", "in-thread")
    for name in (*per_sample, "receive", "handover", "worker-start", "step", "tuning"):
        parser.add_argument("--" + name, type=float, default=0)
    counts = {"samples": 100_000, "batch": 8, "workers": 2, "epochs": 10_000, "threads": 0, "pool": 1, "validate": 0, "status": 0}
    for name, default in counts.items():
        parser.add_argument("--" + name, type=int, default=default)
    for name in ("iterable", "persistent", "one-cpu", "own-cpu", "counts-batches"):
        parser.add_argument("--" + name, action="store_true")
    parser.add_argument("--start-method")
    return parser.parse_args()


def main():
    a = parse()
    torch.manual_seed(0)
    torch.set_num_threads(1)
    if a.start_method:
        multiprocessing.set_start_method(a.start_method)
    model = torch.nn.Linear(3 * 8 * 8, 2)
    if "WORLD_SIZE" in os.environ:
        dist.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
        a.read += a.slow_rank_read * (dist.get_rank() == 1)
    loader = DataLoader(
        Stream(a) if a.iterable else Samples(a),
        batch_size=a.batch,
        shuffle=not a.iterable,
        num_workers=a.workers,
        persistent_workers=a.persistent,
        collate_fn=Collate(a),
        worker_init_fn=InitWorker(a),
    )
    validation = DataLoader(range(a.validate))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    for epoch in range(a.epochs):
        with torch.no_grad():
            for _ in validation:
                time.sleep(0.01)
        for number, (images, labels) in enumerate(loader):
            assert not a.counts_batches or number < len(loader)
            end = time.perf_counter() + (a.tuning if epoch == 0 and number == 4 else a.step) / 1000
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images.flatten(1)), labels).backward()
            optimizer.step()
            time.sleep(max(0, end - time.perf_counter()))
    print("weights", sum(float(p.detach().sum()) for p in model.parameters()), "random", float(torch.rand(1)))
    raise SystemExit(a.status)


if __name__ == "__main__":
    main()

"""Says which epoch comes next, and how much of it is this rank's."""

from __future__ import annotations

from . import arguments
from .feed import Position


class Sampler:
    """Stands where DistributedSampler does, for scripts that call loader.sampler.set_epoch."""

    def __init__(self, batch_size: int, drop_last: bool, rank: int | None, world_size: int | None) -> None:
        if (rank is None) != (world_size is None):
            raise ValueError("give both rank and world_size, or neither")
        self.stated: tuple[int, int] | None = None
        if world_size is not None:
            count = arguments.whole("world_size", world_size, 1)
            self.stated = (arguments.whole("rank", rank, 0, count - 1), count)
        self.batch_size = batch_size
        self.drop_last = drop_last
        self.samples = 0
        self.epoch = 0
        self.counts_epochs = True

    def set_epoch(self, epoch: int) -> None:
        self.epoch = arguments.whole("epoch", epoch, 0)
        self.counts_epochs = False

    def rank_and_size(self) -> tuple[int, int]:
        """Asks each time, since a script may join its process group after it has made the Loader."""
        import torch.distributed

        if self.stated is None and torch.distributed.is_available() and torch.distributed.is_initialized():
            return torch.distributed.get_rank(), torch.distributed.get_world_size()
        return self.stated or (0, 1)

    def __len__(self) -> int:
        rank, world_size = self.rank_and_size()
        return len(range(rank, self.samples, world_size))

    def batches(self) -> int:
        """Is the same on every rank."""
        _, world_size = self.rank_and_size()
        fewest = self.samples // world_size
        if self.drop_last:
            return fewest // self.batch_size
        batches = len(range(0, self.samples, world_size * self.batch_size))
        if batches > fewest:
            raise ValueError(
                f"{self.samples} samples cannot give {world_size} ranks the same number of batches of {self.batch_size}; "
                "set drop_last=True, raise batch_size, or use fewer ranks"
            )
        return batches

    def begin_epoch(self) -> Position:
        first = Position(self.epoch, 0, *self.rank_and_size(), self.batches())
        if self.counts_epochs:
            self.epoch += 1
        return first

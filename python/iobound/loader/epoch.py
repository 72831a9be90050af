"""One pass over a Loader."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

from .child import Message
from .feed import Position

if TYPE_CHECKING:
    from .loader import Loader

SHOWN_FAILURES = 5


class BadImageError(OSError):
    """An image could not be read or decoded, or has no class. The message names it."""


class Epoch:
    def __init__(self, loader: Loader, first: Position) -> None:
        self.loader = loader
        self.position = first
        # Where the time for the latest batch went, for a job that is traced.
        self.seconds: Message = {}
        # With several ranks, it stands in for a batch that has no good image, since no rank may miss a step.
        self.spare: tuple[Any, Any] | None = None

    def __iter__(self) -> Epoch:
        return self

    def __len__(self) -> int:
        return self.position.batches

    def __next__(self) -> tuple[Any, Any]:
        while self.position.batch < self.position.batches:
            message, images, labels = self.loader._feed.take(self.position)
            self.position = self.position._replace(batch=self.position.batch + 1)
            self.seconds = message["seconds"]
            failures = message.get("failures", [])
            for failure in failures:
                self.skip(failure)
            needs_spare = self.position.world_size > 1 and self.loader.on_error == "skip"
            if len(labels):
                if needs_spare and self.spare is None:
                    self.spare = images[:1].clone(), labels[:1].clone()
                return images, labels
            if needs_spare:
                return self.stand_in(failures[0])
        raise StopIteration

    def skip(self, failure: Message) -> None:
        name, reason = failure["name"], failure["reason"]
        if self.loader.on_error == "raise":
            raise BadImageError(f'{name}: {reason}. Mend or remove it, or pass over bad images with on_error="skip".')
        self.loader.skipped += 1
        if name not in self.loader.bad_images and len(self.loader.bad_images) < SHOWN_FAILURES:
            warnings.warn(f"iobound.Loader skips {name}: {reason}. loader.bad_images lists all that it has skipped.", stacklevel=3)
        self.loader.bad_images[name] = reason

    def stand_in(self, failure: Message) -> tuple[Any, Any]:
        if self.spare is None:
            raise BadImageError(
                f"{failure['name']}: {failure['reason']}. The rest of this rank's first batch is bad too, so it has no image to repeat."
            )
        images, labels = self.spare
        return images.clone(), labels.clone()

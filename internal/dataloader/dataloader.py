"""Times PyTorch's DataLoader, with Pillow and torchvision's transforms, on the images of a manifest."""

from __future__ import annotations

import contextlib
import mmap
import random
import resource
import time
from collections.abc import Iterator
from typing import Any, Callable

from iobound_manifest import Reader
from iobound_protocol import RefusalError, import_torch, send, serve


def geometry(transforms: Any, settings: dict[str, Any]) -> list[Any]:
    """The steps of decode/plan.go, as a training script would write them."""
    recipe, (_, height, width) = settings["recipe"], settings["shape"]
    crop = transforms.RandomCrop if settings["random_crop"] else transforms.CenterCrop

    def resized(image: Any, factor: float) -> Any:
        return transforms.functional.resize(image, [max(1, round(image.height * factor)), max(1, round(image.width * factor))])

    def cover(image: Any) -> float:
        return float(max(height / image.height, width / image.width))

    if recipe == "train":
        return [transforms.RandomResizedCrop((height, width), settings["area"], settings["aspect"])]
    if recipe == "val":
        return [lambda image: resized(image, cover(image) * 256 / 224), crop((height, width))]
    if recipe == "crop" and "side" in settings:
        return [lambda image: crop(min(random.randint(*settings["side"]), *image.size))(image), transforms.Resize((height, width))]
    if recipe == "crop":
        return [lambda image: resized(image, cover(image)) if cover(image) > 1 else image, crop((height, width))]
    if recipe == "detect":
        short, long = settings.get("scale", (600, 1000))
        return [lambda image: resized(image, min(short / min(image.size), long / max(image.size)))]
    return []


def make_transform(torch: Any, settings: dict[str, Any]) -> Any:
    try:
        from torchvision import transforms
    except ImportError as error:
        raise RefusalError("unavailable", f"cannot import torchvision ({error})") from error
    with contextlib.suppress(ImportError):
        from torchvision.transforms import v2

        if hasattr(v2, "ToImage"):  # before that, v2 was a preview
            transforms = v2
    steps = geometry(transforms, settings)
    if settings["flip"]:
        steps.append(transforms.RandomHorizontalFlip())
    steps.append(transforms.PILToTensor())
    if settings["pixels"] == "float32":
        to_float = (
            transforms.ToDtype(torch.float32, scale=True) if hasattr(transforms, "ToDtype") else transforms.ConvertImageDtype(torch.float32)
        )
        steps += [to_float, transforms.Normalize([m / 255 for m in settings["mean"]], [s / 255 for s in settings["std"]])]
    return transforms.Compose(steps)


def make_loader(torch: Any, request: dict[str, Any], made: Any) -> Any:
    """Each worker counts its images in made."""
    manifest, settings = request["manifest"], request["settings"]
    transform = make_transform(torch, settings)

    class Images(torch.utils.data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[tuple[Any, int]]:
            worker = torch.utils.data.get_worker_info().id
            reader = Reader(manifest, "RGB" if settings["shape"][0] == 3 else "L", settings.get("cache") == "cold")
            for image in reader.images(
                request["first_worker"] + worker, request["all_workers"], 1 if manifest["ranges"] else request["batch"]
            ):
                made[worker] += 1
                yield transform(image), 0

    pin = request["pin_for_gpu"] is not None and torch.cuda.is_available()
    if pin:
        torch.cuda.set_device(request["pin_for_gpu"])
    # Images of different sizes cannot be stacked, so they stay a list, as in detection.
    stack = not settings.get("shape_varies") or manifest["kind"] == "pixels"
    return torch.utils.data.DataLoader(
        Images(),
        batch_size=request["batch"],
        num_workers=request["workers"],
        pin_memory=pin,
        collate_fn=None if stack else lambda batch: list(zip(*batch)),
        multiprocessing_context="fork",
    )


def trials(take_round: Callable[[], int], made: Callable[[], int], length: float) -> Iterator[tuple[int, float]]:
    """Gives the images and the seconds of each trial, which ends with the round that brings it nearest to its length.

    Up to two rounds may wait in the DataLoader's queues, and a backlog that shrinks would pass for
    speed. So the clock stands at the time that the workers need to make as many images as were taken.
    """
    start, made_before, taken, clock = time.perf_counter(), made(), 0, 0.0
    while True:
        began, images, rounds = clock, 0, 0
        while rounds == 0 or (clock - began) * (1 + 0.5 / rounds) < length:
            images, rounds = images + take_round(), rounds + 1
            made_share = (made() - made_before) / (taken + images)
            if made_share >= 0.5:  # less is too little to tell the workers' pace by
                clock = (time.perf_counter() - start) / min(1, made_share)
        taken += images
        yield images, clock - began


def measure(request: dict[str, Any]) -> None:
    torch = import_torch()
    # Every tensor on its way from a worker holds a file descriptor.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    made = memoryview(mmap.mmap(-1, 8 * request["workers"])).cast("q")
    loader = make_loader(torch, request, made)
    batches = iter(loader)

    def take_round() -> int:
        """Workers deliver at about the same moment, so part of a round would mislead."""
        return sum(len(next(batches)[0]) for _ in range(request["workers"]))

    for _ in range(request["warm_up_rounds"]):
        take_round()
    import PIL

    send(ready={"software": f"PyTorch {torch.__version__}, Pillow {PIL.__version__}", "pinned": loader.pin_memory})
    for images, seconds in trials(take_round, lambda: sum(made), request["settings"]["trial_seconds"]):
        send(trial={"images": images, "seconds": seconds})


if __name__ == "__main__":
    serve(measure)

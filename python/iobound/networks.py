"""Builds the probe's network and its training step."""

from __future__ import annotations

import contextlib
from typing import Any, Callable

from iobound.protocol import RefusalError

CLASSES = 1000


def make_model(name: str, size: list[int]) -> Any:
    """Builds a network with random weights; nothing is downloaded."""
    searched = []
    with contextlib.suppress(ImportError):
        from torchvision import models

        searched.append("torchvision")
        if hasattr(models, "list_models"):
            known = name in models.list_models(module=models)
        else:
            known = name.islower() and callable(getattr(models, name, None))
        if known:
            options: dict[str, Any] = {}
            if name.startswith("vit_"):
                options = {"image_size": size[0]}
            elif name in ("googlenet", "inception_v3"):
                # Their auxiliary heads do not fit images below the size they were made for.
                options = {"init_weights": False, "aux_logits": min(size) >= (224 if name == "googlenet" else 299)}
            return getattr(models, name)(**options)
    with contextlib.suppress(ImportError):
        import timm

        searched.append("timm")
        if timm.is_model(name):
            try:
                return timm.create_model(name, num_classes=CLASSES, img_size=tuple(size))
            except TypeError:  # only networks with a fixed input size take one
                return timm.create_model(name, num_classes=CLASSES)
    if not searched:
        raise RefusalError("unavailable", "has neither torchvision nor timm")
    raise RefusalError(
        "usage",
        f"{name!r} is not an image classifier of {' or '.join(searched)}; "
        "give --network a name such as resnet50, or state your network's rate with --gpu-rate",
    )


def make_step(torch: Any, request: dict[str, Any], device: Any, precision: str, batch: int) -> Callable[[], None]:
    model = make_model(request["network"], request["size"]).to(device, memory_format=torch.channels_last).train()
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    if request["compile"]:
        if not hasattr(torch, "compile"):
            raise RefusalError("usage", f"--compile needs PyTorch 2, and this is {torch.__version__}; leave it out, or change --python")
        model = torch.compile(model, dynamic=False)
    images = torch.randn(batch, 3, *request["size"], device=device).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(CLASSES, (batch,), device=device)
    scaled = precision == "float16" and device.type == "cuda"
    scaler = getattr(torch.amp, "GradScaler", torch.cuda.amp.GradScaler)(enabled=scaled)

    def step() -> None:
        mixed = contextlib.nullcontext() if precision == "float32" else torch.autocast(device.type, getattr(torch, precision))
        with mixed:
            output = model(images)
            # GoogLeNet and Inception also return the logits of their auxiliary heads.
            heads = output if isinstance(output, tuple) else (output,)
            loss = sum(torch.nn.functional.cross_entropy(logits, labels) for logits in heads if logits is not None)
        optimiser.zero_grad(set_to_none=True)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()

    return step

"""Sets the hook up in a new process. PyTorch is not imported: the job does that when it is ready to."""

from __future__ import annotations

from typing import Any

from . import events, imports, shadow


def install() -> None:
    events.write_once("python")
    if events.MODE != "observe":
        shadow.install()
    imports.when_imported("torch", hook_torch)
    imports.when_imported("iobound", hook_loader)


def hook_torch(_torch: Any) -> None:
    from . import handover, hooks, made

    events.write_once("torch")
    hooks.install()
    handover.install()
    if events.MODE != "observe":
        made.install()


def hook_loader(package: Any) -> None:
    def iterate(loader: Any) -> Any:
        from . import pipeline

        return pipeline.iterate(loader)

    if hasattr(package, "Loader"):
        package.Loader.__iter__ = iterate

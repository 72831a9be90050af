"""What every script that iobound runs in the user's Python has in common.

The request is one JSON argument. A script says once that it is ready, and then reports trial
after trial until it is stopped, so that the processes of several GPUs overlap. Each message is
a line of JSON behind PREFIX, since libraries print there too.
"""

from __future__ import annotations

import json
import sys
from typing import Any, Callable

PREFIX = "iobound-probe:"


class RefusalError(Exception):
    """A reason to give no rate. The kinds are those of Refusal in pytorch.go."""

    def __init__(self, kind: str, message: str, gpus: int = 0) -> None:
        super().__init__(message)
        self.refusal = {"kind": kind, "message": message, "gpus": gpus}


def send(**message: Any) -> None:
    print(f"\n{PREFIX}{json.dumps(message)}", flush=True)


def import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise RefusalError("unavailable", f"cannot import PyTorch ({error})") from error
    return torch


def serve(measure: Callable[[dict[str, Any]], None]) -> None:
    try:
        measure(json.loads(sys.argv[1]))
    except RefusalError as error:
        send(refusal=error.refusal)

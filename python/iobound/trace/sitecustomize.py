"""Every Python of the job runs this at its start, since its folder is first in PYTHONPATH."""

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys


def run_hidden_module() -> None:
    """Runs the sitecustomize that this one hides."""
    here = os.path.dirname(os.path.abspath(__file__))
    others = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        module = sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


# A helper of the job may be in a Python that is too old for the hook.
with contextlib.suppress(Exception):
    importlib.import_module("_iobound_trace.start").install()
run_hidden_module()

"""Imports this package from sources that came on standard input, and runs one of its modules.

This file runs before the package exists, so it imports nothing from it.
"""

import sys

# A folder named torch or timm in the user's working directory must not be imported.
sys.path[:] = [entry for entry in sys.path if entry]

from importlib import import_module  # noqa: E402
from importlib.machinery import ModuleSpec  # noqa: E402
from typing import Any  # noqa: E402


def is_ours(name: str) -> bool:
    return name.partition(".")[0] == "iobound"


class Importer:
    """Finds and loads every module of the package, so that no installed version of it is used."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if not is_ours(name):
            return None
        if name not in self.sources:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        loader: Any = self
        return ModuleSpec(name, loader, is_package=name == "iobound")

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        exec(compile(self.sources[name], f"<embedded>/{name}", "exec"), vars(module))

    def get_source(self, name: str) -> str:
        """Lets a traceback show its lines."""
        return self.sources[name]


def run(sources: dict[str, str], module: str, commands: Any) -> None:
    """Serves the commands with the class Session of a module."""
    for name in list(filter(is_ours, sys.modules)):
        del sys.modules[name]  # a start-up file of this Python has imported it
    sys.meta_path.insert(0, Importer(sources))
    import_module("iobound.protocol").serve(import_module(module).Session, commands)

"""Changes to the job's functions and objects that can be taken back."""

from __future__ import annotations

import functools
import importlib
import types
from typing import Any, Callable

# Is called with the real function, and then the arguments of the call.
Handler = Callable[..., Any]
PLACEHOLDER = "the handler"


def look_up(module: str, name: str) -> Any:
    return getattr(importlib.import_module(module), name)


class Intercepted:
    """Stands in for a function of a module. Like a built-in one, it does not become a method when a class holds it."""

    def __init__(self, module: Any, name: str, handler: Handler) -> None:
        real = getattr(module, name)
        functools.update_wrapper(self, real)
        self.place = (module.__name__, name)
        self.real = real
        self.handler = handler

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.handler(self.real, *args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return look_up, self.place


def forwarding_code(like: types.CodeType, target: Callable[..., Any]) -> types.CodeType:
    """Gives code that passes any arguments on. A function accepts only code with as many free variables as it has cells."""
    cells = ", ".join(f"cell{i}" for i in range(len(like.co_freevars)))
    source = f"""
def outer({cells}):
    def forward(*args, **kwargs):
        return {PLACEHOLDER!r}.__call__(*args, **kwargs)
        [{cells}]
    return forward
"""
    scope: dict[str, Any] = {}
    exec(source, scope)
    code: types.CodeType = scope["outer"](*[None] * len(like.co_freevars)).__code__
    constants = tuple(target if constant == PLACEHOLDER else constant for constant in code.co_consts)
    return code.replace(co_consts=constants, co_name=like.co_name)


class Patches:
    def __init__(self) -> None:
        self.undoings: list[Callable[[], None]] = []

    def set(self, owner: Any, name: str, value: Any) -> None:
        self.undoings.append(functools.partial(setattr, owner, name, getattr(owner, name)))
        setattr(owner, name, value)

    def set_item(self, owner: dict[str, Any], name: str, value: Any) -> None:
        self.undoings.append(functools.partial(owner.__setitem__, name, owner[name]))
        owner[name] = value

    def intercept(self, module: Any, name: str, handler: Handler) -> None:
        """Reaches callers that look the function up in its module. It may be a built-in one."""
        self.set(module, name, Intercepted(module, name, handler))

    def reroute(self, function: types.FunctionType, handler: Handler) -> None:
        """Reaches every caller of a Python function, also those that hold it in a list or an attribute."""
        real = types.FunctionType(function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__)
        real.__kwdefaults__ = function.__kwdefaults__
        self.set(function, "__code__", forwarding_code(function.__code__, functools.partial(handler, real)))

    def undo(self) -> None:
        while self.undoings:
            self.undoings.pop()()

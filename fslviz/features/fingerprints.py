"""A digest of the user's own code, so that cached features do not outlive an edit to it."""

import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Set
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from torch import Tensor, nn

from fslviz.storage import digest, key_of
from fslviz.tensor_files import tensors_digest


def fingerprint(thing: object) -> str:
    """Return a digest of a transform or module, including its state and the user's code and values that it uses."""
    return key_of(list(_parts(thing, {})))


def _parts(thing: Any, seen: dict[int, object]) -> Iterator[str]:
    if isinstance(thing, str | bytes | int | float | None):
        yield repr(thing)
    elif isinstance(thing, nn.Parameter):  # Weights have a digest of their own.
        yield repr(thing.shape)
    elif isinstance(thing, Tensor):
        yield tensors_digest({"values": thing})
    elif isinstance(thing, np.ndarray) and thing.dtype != object:
        yield digest(thing.tobytes())
    elif id(thing) not in seen:
        seen[id(thing)] = thing  # Holding it keeps another object from getting its id.
        for part in _contents(thing):
            yield from _parts(part, seen)


def _contents(thing: Any) -> list[Any]:
    if isinstance(thing, Mapping | list | tuple):
        return [len(thing), *(thing.items() if isinstance(thing, Mapping) else thing)]
    if isinstance(thing, Set):
        return sorted(map(repr, thing))
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_consts, thing.co_names]
    if isinstance(thing, FunctionType):
        return _of_function(thing, with_containers=True)
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, ModuleType):
        return [thing.__name__]
    if isinstance(thing, type):
        members = (each for base in thing.__mro__ if _is_own(base.__module__) for each in vars(base).values())
        functions = (getattr(each, "__func__", getattr(each, "fget", each)) for each in members)
        return [
            thing.__qualname__,
            *(_of_function(each, False) for each in functions if inspect.isfunction(each)),
        ]
    opened = callable(thing) or _is_own(type(thing).__module__)
    return [
        type(thing),
        re.sub(r" at 0x[0-9a-fA-F]+", "", repr(thing)),
        getattr(thing, "__dict__", None) if opened else None,
    ]


def _of_function(function: FunctionType, with_containers: bool) -> list[Any]:
    """Return the parts of a function to digest: its code, its defaults and the values that it refers to.

    Of a library's function, only the name and the callables in its closure count, since those may be the user's. For a
    method, `with_containers` is off, because the lists and dicts that it refers to tend to be logs.
    """
    referred = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
    if not _is_own(function.__globals__.get("__name__", "")):
        return [function.__qualname__, *filter(callable, referred)]
    names = list(_names_in(function.__code__))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [each for each in found if isinstance(each, ModuleType) and _is_own(each.__name__)]
    referred += [*found, *(vars(each)[name] for each in modules for name in names if name in vars(each))]
    kept = [each for each in referred if with_containers or not isinstance(each, list | dict | set)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, kept]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _is_own(module: str) -> bool:
    """Whether a module is the user's own, and not Python's or an installed library's."""
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    package = str(module).partition(".")[0]
    return package not in {*sys.stdlib_module_names, "fslviz"} and {
        "site-packages",
        "dist-packages",
    }.isdisjoint(file.parts)

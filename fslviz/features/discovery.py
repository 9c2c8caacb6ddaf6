"""Discover the modules of a package, so that adding one takes no edit elsewhere."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def ranked_modules(package: str) -> list[ModuleType]:
    """Import and return the package's modules that define a `RANK`, lowest first."""
    found = (f"{package}.{each.name}" for each in pkgutil.iter_modules(import_module(package).__path__))
    modules = [module for module in map(import_module, found) if hasattr(module, "RANK")]
    return sorted(modules, key=lambda module: module.RANK)

"""The built-in sweeps, found without loading any, so that --help can list them."""

import pkgutil
from importlib import import_module


def built_in_sweeps() -> dict[str, str]:
    """The import path of each one's module, by the sweep's name."""
    return {
        module.name.replace("_", "-"): f"search_spaces.{module.name}"
        for module in pkgutil.iter_modules(import_module("search_spaces").__path__)
        if not module.name.startswith("_")
    }

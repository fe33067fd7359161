"""The names that scripts rely on, as a build of podsim shows them."""

import re

from harness import ROOT

KINDS = {bool: "flag", int: "number", float: "number", str: "text", list: "list", dict: "object"}


def options_of(podsim, command):
    return re.findall(r"^  (--[\w-]+)", podsim.run(command, "--help").stdout, re.MULTILINE)


def library_functions():
    """Those of the C header and of the Python module."""
    header = (ROOT / "include/podsim.h").read_text()
    module = (ROOT / "python/podsim/__init__.py").read_text()
    exported = re.search(r"^__all__ = \[(.*?)\]", module, re.MULTILINE | re.DOTALL)[1]
    return re.findall(r"^\w.*?(podsim_\w+)\(", header, re.MULTILINE) + re.findall(r'"(\w+)"', exported)


def keys_of(result, prefix=""):
    """Each key that has a value, with its kind: "engine.hops:number"."""
    keys = []
    for key, value in result.items():
        if value is not None:
            keys.append(f"{prefix}{key}:{KINDS[type(value)]}")
        if isinstance(value, dict):
            keys += keys_of(value, f"{prefix}{key}.")
    return keys

"""Calls into libpodsim: Python's values go in as JSON, and its statuses come out as exceptions."""

from __future__ import annotations

import ctypes
import datetime
import decimal
import enum
import io
import json
import numbers
import os
import signal
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Union

File = Union[str, "os.PathLike[str]"]
Result = dict[str, Any]

OK, RUN_ERROR, INPUT_ERROR, STOPPED = range(4)


class Error(Exception):
    """`results` holds those that were finished, such as the good points of a sweep."""

    def __init__(self, message: str, results: Iterable[Result] = ()) -> None:
        super().__init__(message)
        self.results = list(results)


class InputError(Error, ValueError):
    """An option or a file is wrong."""


class RunError(Error, RuntimeError):
    """A run failed, or could not be stored."""


class PodsimWarning(UserWarning):
    """Something to know about a run that went on all the same."""


ShouldStop = ctypes.CFUNCTYPE(ctypes.c_int)
Warn = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_char_p)


class Hooks(ctypes.Structure):
    _fields_ = [("should_stop", ShouldStop), ("warn", Warn), ("context", ctypes.c_void_p)]


def warn_at_once(_context: int, message: bytes) -> bool:
    try:
        warnings.warn(message.decode(errors="replace"), PodsimWarning, stacklevel=4)
    except (KeyboardInterrupt, PodsimWarning):
        return True  # neither can pass through C, so take() raises it again
    return False


# No Python code asks about Ctrl-C: KeyboardInterrupt would be raised within it, and be lost there.
HOOKS = ctypes.pointer(Hooks(ShouldStop(ctypes.pythonapi.PyOS_InterruptOccurred),
                             Warn(warn_at_once)))

# CDLL lets other threads run during a call.
library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libpodsim.so"))
library.podsim_version.restype = ctypes.c_char_p
library.podsim_free.restype = None


def plain(value: Any) -> Any:
    """What JSON lacks, in a form that it has."""
    if isinstance(value, (os.PathLike, bytes)):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):  # of numpy and pandas
        return value.tolist()
    if isinstance(value, datetime.timedelta):  # total_seconds() would drop pandas' nanoseconds
        return f"{value / datetime.timedelta(seconds=1)}s"
    if isinstance(value, (datetime.date, decimal.Decimal)):
        return str(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, io.IOBase):
        return list(value)
    raise TypeError(f"a {type(value).__name__} is not a number, text, path, list or dict")


encode = json.JSONEncoder(default=plain, allow_nan=False).encode


def take(status: int, reply: ctypes.c_char_p) -> Any:
    try:
        parts = json.loads(reply.value or b"")
    finally:
        library.podsim_free(reply)
    for message in parts["warnings"]:
        warnings.warn(message, PodsimWarning, stacklevel=4)
    if status == STOPPED:
        signal.raise_signal(signal.SIGINT)  # a hook took it from its handler
    if "error" in parts:
        raise (InputError if status == INPUT_ERROR else RunError)(parts["error"], parts["result"])
    return parts["result"]


def call(command: str, options: dict[str, Any], **arguments: Any) -> Any:
    comm = options.pop("comm", None)
    # A last underscore spells the options that are keywords of Python: from_, import_.
    scenario = {name.rstrip("_"): value for name, value in {**arguments, **options}.items()
                if value is not None}
    if scenario.setdefault("command", command) != command:
        raise InputError(f"{command} takes no option 'command'; it belongs in the scenario that "
                         "is the first argument of run or sweep")
    try:
        request = encode(scenario).encode()
    except (TypeError, ValueError) as error:  # such as of a NaN from a frame
        raise InputError(f"{command} cannot take {scenario}: {error}") from None
    reply = ctypes.c_char_p()
    if comm is None:
        status = library.podsim_run(request, HOOKS, ctypes.byref(reply))
    else:
        status = library.podsim_run_on_ranks(comm.py2f(), request, HOOKS, ctypes.byref(reply))
    return take(status, reply)


def options(command: str) -> list[Result]:
    """A command's options, each with its name, value, default and help."""
    reply = ctypes.c_char_p()
    return take(library.podsim_options(command.encode(), ctypes.byref(reply)), reply)


def version() -> str:
    return library.podsim_version().decode()

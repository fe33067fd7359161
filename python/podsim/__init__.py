"""Simulate TPU pods and GPU clusters: a function for each command of the podsim program.

    step = podsim.train(model="llama3-8b", system="tpu-v5p:4x4x4", seq_len=2048)

Options are keywords, with `_` for `-`, and `options("train")` lists them. A result is a dict with
the keys of `--json`. Nothing is stored unless `db=` is given.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, SupportsInt

from ._library import (Error, File, InputError, PodsimWarning, Result, RunError, call, options,
                       version)
from ._tables import chips, frame, links

__version__ = version()
__all__ = [
    "Error", "File", "InputError", "PodsimWarning", "Result", "RunError", "calibrate", "chips",
    "collective", "compare", "explain", "fleet", "frame", "infer", "links", "matmul", "merge",
    "models", "options", "plan", "replay", "report", "run", "runs", "serve", "sweep", "systems",
    "traffic", "train", "validate",
]

for _public in Error, InputError, RunError, PodsimWarning:
    _public.__module__ = __name__  # as a traceback names it


def systems(system: File | None = None, **options: Any) -> Any:
    """One system's figures, or its file with `yaml=True`. Without one, a list of all presets."""
    return call("systems", options, system=system)


def models(model: File | None = None, **options: Any) -> Any:
    """One model's figures. Without one, a list of all presets."""
    return call("models", options, model=model)


def collective(op: str | None = None, **options: Any) -> Any:
    """How long a collective takes: one result, or a list for a list or a range of sizes."""
    return call("collective", options, op=op)


def traffic(pattern: str | None = None, **options: Any) -> Any:
    """Where the network saturates: one result, or a list for a list of loads."""
    return call("traffic", options, pattern=pattern)


def matmul(**options: Any) -> Result:
    """How fast one matmul is on one chip."""
    return call("matmul", options)


def train(**options: Any) -> Result:
    """How long a training step is, and whether it fits."""
    return call("train", options)


def infer(**options: Any) -> Result:
    """The latency and throughput that requests get."""
    return call("infer", options)


def fleet(**options: Any) -> Result:
    """What a system delivers over months, with jobs and failures."""
    return call("fleet", options)


def replay(trace: File | None = None, **options: Any) -> Result:
    """How a recorded run would go on a system."""
    return call("replay", options, trace=trace)


def compare(workload: str | None = None, op: str | None = None, **options: Any) -> list[Result]:
    """One workload on several systems and sizes. It takes that command's options too."""
    return call("compare", options, workload=workload, op=op)


def plan(**options: Any) -> list[Result]:
    """The best systems, sizes and layouts. It takes the options of train and infer too."""
    return call("plan", options)


def run(file: File | Mapping[str, Any] | None = None, **options: Any) -> Any:
    """What the command of a scenario gives. That is a file or a dict; options override it."""
    return call("run", options, file=file)


def sweep(file: File | Mapping[str, Any] | None = None, **options: Any) -> list[Result]:
    """Every combination of the lists of a scenario, which is a file or a dict."""
    return call("sweep", options, file=file)


def validate(table: File | Iterable[File] | None = None, **options: Any) -> list[Result]:
    """How close podsim is to measurements."""
    return call("validate", options, table=table)


def calibrate(log: File | Iterable[File] | None = None, **options: Any) -> list[Result]:
    """Whether logs of nccl-tests are normal, and the system that matches them."""
    return call("calibrate", options, log=log)


def runs(**options: Any) -> list[Result]:
    """The runs in a database."""
    return call("runs", options)


def explain(run: SupportsInt | Iterable[SupportsInt] | None = None, **options: Any) -> Result:
    """Why a stored run was slow and what would help, or how two differ."""
    return call("explain", options, run=run)


def report(run: SupportsInt | Iterable[SupportsInt] | None = None, **options: Any) -> None:
    """Draw stored runs in the HTML file `output`."""
    call("report", options, run=run)


def merge(source: File | Iterable[File] | None = None, **options: Any) -> list[Result]:
    """Copy the runs of other databases into `db`, each run once."""
    return call("merge", options, source=source)


def serve(**options: Any) -> None:
    """Raises InputError: the live page needs a process of its own, which `podsim serve` starts."""
    call("serve", options)

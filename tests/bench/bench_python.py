"""A thousand small runs from Python, against one sweep of the same runs."""

import json
import sys
from pathlib import Path
from statistics import median

from yardstick import BINARY, Bench

RUNS = 1000
ROUNDS = 5
SMALL_RUNS = {
    "all-reduces on 64 chips": {"command": "collective", "op": "all-reduce",
                                "system": "tpu-v5p:4x4x4", "size": "1MiB"},
    "training steps on 8 chips": {"command": "train", "model": "llama3-8b", "system": "tpu-v5p:8",
                                  "fsdp": 8, "batch": 8, "seq_len": 2048},
}


def from_python(bench: Bench, options: dict, *environment: str) -> dict:
    (run,) = bench.together(["env", f"PYTHONPATH={BINARY.parent / 'python'}", *environment,
                             sys.executable, Path(__file__).with_name("python_runs.py"),
                             json.dumps(options), RUNS])
    return run.result


def ratio(bench: Bench, options: dict) -> float:
    """The calls' CPU time, without the interpreter's start, over the sweep's."""
    sweep = bench.podsim("sweep seeds.json --threads 1 --no-db")
    calls = from_python(bench, options)
    assert calls["digest"] == sweep.results[-1]["digest"]
    return calls["cpu_s"] / sweep.cpu_s


def run(bench: Bench) -> None:
    for what, options in SMALL_RUNS.items():
        (bench.folder / "seeds.json").write_text(json.dumps({**options, "seed": list(range(RUNS))}))
        bench.report(f"1,000 {what}, from Python over one sweep",
                     median(ratio(bench, options) for _ in range(ROUNDS)), "times", at_most=1.2)
        # Freed blocks in malloc's cache would count as used. The least that can leak is 32 bytes.
        calls = from_python(bench, options, "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
        bench.report("the heap's growth", calls["grown_bytes"] / RUNS, "B a run", at_most=16)

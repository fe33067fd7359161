"""A thousand small runs from Python, against one sweep of the same runs."""

import json
import sys
from pathlib import Path
from statistics import median

from yardstick import BINARY, Bench

RUNS = 1000
ROUNDS = 3
SMALL_RUNS = {
    "all-reduces on 64 chips": {"command": "collective", "op": "all-reduce",
                                "system": "tpu-v5p:4x4x4", "size": "1MiB"},
    "training steps on 8 chips": {"command": "train", "model": "llama3-8b", "system": "tpu-v5p:8",
                                  "fsdp": 8, "batch": 8, "seq_len": 2048},
}


def one_round(bench: Bench, options: dict) -> tuple[float, int]:
    """The calls' CPU time over the sweep's, and the growth of the heap."""
    sweep = bench.podsim("sweep seeds.json --threads 1 --no-db")
    (python,) = bench.together(["env", f"PYTHONPATH={BINARY.parent / 'python'}", sys.executable,
                                Path(__file__).with_name("python_runs.py"), json.dumps(options), RUNS])
    assert python.result["digest"] == sweep.results[-1]["digest"]
    return python.result["cpu_s"] / sweep.cpu_s, python.result["grown_bytes"]


def run(bench: Bench) -> None:
    for what, options in SMALL_RUNS.items():
        (bench.folder / "seeds.json").write_text(json.dumps({**options, "seed": list(range(RUNS))}))
        ratios, growths = zip(*(one_round(bench, options) for _ in range(ROUNDS)))
        bench.report(f"1,000 {what}, from Python over one sweep", median(ratios), "times",
                     at_most=1.2)
        # The smallest block that malloc could lose takes 32 bytes.
        bench.report("the heap's growth", max(growths) / RUNS, "B a run", at_most=16)

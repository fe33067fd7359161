"""Usage: record.py FOLDER

Writes what this version promises into a new FOLDER, once, at its release: its commands, options,
JSON keys, tables, routes and functions, a database as it writes it, and a file of each kind.
tests/e2e/test_promises.py holds every later version to each such folder.
"""

import gzip
import json
import re
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))

from harness import ROOT, Podsim
from surface import keys_of, library_functions, options_of

TRAIN = "--model llama3-8b --batch 8 --seq-len 1024 --tokens 1B"

# Run in order, in a folder that holds the files of the version.
LINES = [
    "collective all-reduce --system torus:4 --size 1MiB --verify --sample 10us --label first",
    "run scenario.yaml",
    "sweep sweep.yaml",
    "replay trace.yaml --system system.yaml",
    "replay trace.yaml --inspect",
    "traffic uniform --system torus:4 --load 0.1",
    "matmul --system h100:1 --m 64 --k 64 --n 64",
    f"train {TRAIN} --system tpu-v5p:4 --fsdp 4",
    "infer --model llama3-8b --system h100:1 --concurrency 2 --output-len 8",
    "train --model model.yaml --system h100:2 --tp 2 --stack training-stack.yaml",
    "infer --model model.yaml --system h100:1 --rate 5 --count 50 --stack serving-stack.yaml",
    "collective all-reduce --system graph.yaml --size 1MiB --network flow",
    "fleet --system tpu-v4:64 --job-chips 64 --duration 30d",
    "compare collective all-reduce --size 1MiB --systems tpu-v5p,h100 --chips 2 --no-db",
    f"plan {TRAIN} --systems tpu-v5p --max-chips 4 --top 1 --no-db",
    "systems tpu-v5p:4",
    "models llama3-8b",
    "validate measurements.csv",
    "calibrate nccl-tests.log --output fitted.yaml",
    "runs --last 1",
    "explain 1",
    "merge podsim.db --db merged.db",
]

FILES = {
    "scenario.yaml": "command: collective\nop: all-reduce\nalgorithm: ring\nsystem: system.yaml\n"
                     "size: 8e8\nset: {link.bandwidth: 50GB/s}\nfault: [chip1=50%]\n",
    "sweep.yaml": "command: collective\nop: all-gather\nsystem: torus:2\nsize: [1KiB, 1MiB]\n",
    "model.yaml": "{layers: 2, hidden: 512, ffn: 1024, heads: 8, vocab: 1000, experts: 4,\n"
                  " experts_per_token: 2, dtypes: {experts: fp8}}\n",
    "graph.yaml": "base: torus\nfabric: graph\ngraph:\n  chips: 2\n  switches: {leaf: 1}\n"
                  "  links: [chip0 leaf0, chip1 leaf0 2x 400Gb/s 500ns]\n",
    "measurements.csv": "command,op,system,size,measured_time_s\n"
                        "collective,all-reduce,torus:4,1GiB,0.01\n",
}


def public_columns(podsim):
    names = podsim.query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
    return {name: [column for (column,) in podsim.query("SELECT name FROM pragma_table_info(?)", name)
                   if column not in ("notes", "identity")] for (name,) in names}


def routes():
    rows = re.findall(r'\{(EVHTTP_REQ[^,]*), "([^"]*)"', (ROOT / "web/server/api.c").read_text())
    return [f"{method} {path.replace('#', '1')}" for methods, path in rows
            for method in re.findall(r"EVHTTP_REQ_(\w+)", methods)]


def record(folder, podsim):
    for name, content in FILES.items():
        (folder / name).write_text(content)
    (folder / "system.yaml").write_text(podsim.run("systems torus:8 --yaml").stdout)
    shutil.copy(ROOT / "examples/traces/pipeline.yaml", folder / "trace.yaml")
    shutil.copy(ROOT / "examples/nccl-tests.log", folder)
    shutil.copy(ROOT / "workloads/training/stacks/nemo.yaml", folder / "training-stack.yaml")
    shutil.copy(ROOT / "workloads/inference/stacks/vllm.yaml", folder / "serving-stack.yaml")
    shutil.copytree(folder, podsim.folder, dirs_exist_ok=True)

    keys = {line: keys_of(podsim.json(line)[0]) for line in LINES}
    promises = {"options": {command: options_of(podsim, command) for command in podsim.commands()},
                "keys": keys, "columns": public_columns(podsim), "routes": routes(),
                "functions": library_functions()}
    spelt = json.dumps(promises, indent=1)
    lists_in_line = re.sub(r"\[[^\]]*\]", lambda list_: " ".join(list_[0].split()), spelt)
    (folder / "promises.json").write_text(lists_in_line + "\n")
    database = (podsim.folder / "podsim.db").read_bytes()
    (folder / "podsim.db.gz").write_bytes(gzip.compress(database, mtime=0))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    target = Path(sys.argv[1])
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        record(target, Podsim(Path(scratch)))

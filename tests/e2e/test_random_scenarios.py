"""Seeded random scenarios over all commands, systems and faults end in a result or a clear error.

A seed draws one scenario of each command. For a longer hunt, PODSIM_SEEDS gives a number of seeds,
or a range such as 100..200.
"""

import json
import math
import os
import random
import re

import pytest

from harness import ROOT

FIRST_SEED, _, END_SEED = os.environ.get("PODSIM_SEEDS", "16").rpartition("..")
SEEDS = range(int(FIRST_SEED or 0), int(END_SEED))
ODD_SHARE = 0.15  # of the options that a scenario may leave out
STORED_SHARE = 0.25  # of the scenarios: these are also explained and reported
TEXT_SHARE = 0.25  # these are also run for text, as are all that then make a baseline run

PODS = ["torus:1", "torus:2", "torus:5", "torus:4x2", "torus:2x1x3", "mesh:4", "mesh:3x3", "switch:6",
        "tpu-v1", "tpu-v2:2x2", "tpu-v3:4", "tpu-v4:2x2x4", "v5e-8", "tpu-v5p:1", "tpu-v5p:4", "v6e-16",
        "torus:2x2x2x2", "mesh:2x1x2x2x2", "tpu-8t:4", "tpu-8i:8", "trainium2:16",
        "tpu-v7x:2x2x1", "dragonfly:2x2x3", "dragonfly:1x1x4", str(ROOT / "examples/graph.yaml"),
        str(ROOT / "tests/cases/graph-lattice.yaml"), str(ROOT / "tests/cases/graph-tree.yaml")]
CLUSTERS = ["dgx1-v100:8", "dgx1-v100:5", "a100:16", "a100-40gb:3", "a100-pcie:4",
            "h100:1", "h100:16", "h100:24", "h100-pcie:8", "h100-nvl:4", "h200:2", "b200:8", "gb200-nvl72:8",
            "h800:16", "h20:4", "gh200:8", "mi355x:8", "mi325x:2", "gaudi3:16", "b300:16",
            "l40s:16", "mi300x:16", str(ROOT / "tests/cases/graph-nodes.yaml")]
SLICES = ["tpu-v5p:2x2x1", "v5e-4,tpu-v6e:2x4", "torus:2,h100:8", "mesh:1"]
FAMILIES = ["torus", "tpu-v5p,h100", "tpu-v6e,l40s", "mesh,switch", "dragonfly", "mi300x,gb200-nvl72",
            "tpu-8i,gaudi3,h20"]
MODELS = ["gpt2", "gpt2", "llama3-8b", "qwen3-30b-a3b", "dlrm"]
DEGREES = [1, 2, 2, 3, 4]
DTYPES = ["fp32", "fp8", "int8"]
OPERATIONS = ["all-reduce", "reduce-scatter", "all-gather", "all-to-all", "broadcast", "send-recv"]
ALGORITHMS = ["ring", "torus", "direct", "tree", "halving-doubling", "recursive-doubling",
              "hierarchical", "nvls", "nvls-tree", "no-nvls"]
FAULTS = ["chip1=1%", "chip0=50%", "chip0=0%", "random-links=0", "random-links=1", "random-links=3"]
POD_FAULTS = ["chip0-chip1=50%", "chip0-chip1=down", "chip1-chip2=down", "chip1-chip0=0.1%"]
CLUSTER_FAULTS = ["chip0-nvswitch0=down", "nvswitch0=down", "nic0-leaf0=down", "nic0=10%", "chip0-pcie0=5%"]
SETTINGS = ["link.bandwidth=1MB/s", "link.bandwidth=1e6TB/s", "link.latency=0s", "link.latency=1s",
            "node.chips=1", "node.chips=2", "node.chips=3", "nic.count=0", "nic.count=1", "nic.count=3",
            "nic.bandwidth=1B/s", "network.oversubscription=4",
            "chip.hbm_capacity=1GiB", "chip.hbm_bandwidth=1B/s",
            "chip.flops.bf16=1FLOP/s", "chip.flops.bf16=1e9TFLOP/s", "cost.chip_hour=0",
            "site.latency=0s", "site.bandwidth=1MB/s", "cost.chip_hour=none",
            "power.chip_busy=0W", "failures.mtbf=1s", "collectives.launch=0s"]
CLUSTER_SETTINGS = ["network.switch_ports=4", "network.multipath=ecmp", "network.rails=1",
                    "network.pxn=false", "network.topology=rail-only", "network.topology=dragonfly",
                    "network.planes=2", "network.routing=valiant"]
COMMON = {"seed": [0, 2**53], "pricing": ["on-demand", "spot", "owned"]}
OF_LINKS = {"sites": [2, 3], "jitter": ["0%", "1%", "100%"], "fold": ["off"], "sample": ["1h"]}
TRAINING = {"tokens": [1, "1T"], "seq-len": [1, 127], "lora-rank": [8], "dtype": DTYPES,
            "recompute": ["none", "selective", "full"], "attention": ["naive"], "micro-batch": [1, 5],
            "stack": ["maxtext", "pytorch", "ideal"], "mtbf": ["0s", "1s"], "sequence-parallel": [True]}
SERVING = {"rate": [1e-6, 0.1, 1e9], "concurrency": [1, 64], "burstiness": [0, 8], "dtype": DTYPES,
           "batching": ["static"], "prefill": ["mixed", "first"],
           "ttft": ["1ns", "10s"], "tpot": ["1ns", "1s"], "max-batch": [1], "step-tokens": [16],
           "step-overhead": ["0s"], "memory-fraction": ["1%", "100%"]}
DEADLINES = ["1s", "1y", "March", "29 Feb", "April 31", "2199-12", "1999-12-31", "03/04/2127",
             "2127-01-01T00:00+14:00"]
SMALL_LOAD = {"model": MODELS[:-1], "count": [1, 20], "input-len": [1, 900, 900, 900, 200000],
              "output-len": [1, 5]}

# For each kind of scenario: what is always given, and what is given now and then.
KINDS = {
    "collective": ({"op": OPERATIONS, "size": [0, 1, 1000003, "1GiB", "1TiB", "1,1KiB"]},
                   {"algorithm": ALGORITHMS, "timeline": ["timeline.json"], "axes": ["x", "y", "x,y"],
                    "verify": [True], "to": [0, 3, 99]}),
    "collective packets": ({"op": OPERATIONS, "size": [0, 1, 100003], "network": ["packet"]},
                           {"algorithm": ALGORITHMS, "sample": ["1ps", "1s"]}),
    "traffic": ({"pattern": ["uniform", "tornado", "neighbor", "bit-complement", "transpose", "hotspot",
                             "group-shift"],
                 "load": [1e-6, 0.05, 1], "warmup": ["0s", "2us"], "duration": ["1ps", "5us"]},
                {"routing": ["adaptive", "valiant", "ugal"]}),
    "matmul": ({side: [1, 127, 8192, "1M"] for side in "mkn"}, {"dtype": DTYPES}),
    "train": ({"model": MODELS, "batch": [1, 48, 48, 96]},
              {**{axis: DEGREES for axis in ("dp", "fsdp", "tp", "pp", "vpp", "cp", "ep")}, **TRAINING,
               "timeline": ["timeline.json"]}),
    "infer": (SMALL_LOAD, {"tp": DEGREES, "pp": DEGREES, "ep": DEGREES, **SERVING}),
    "infer recommender": ({"model": ["dlrm"], "count": [1, 20]},
                          {"query-size": [1, 5000], "rate": [0.1, 1e9], "max-batch": [1], "dtype": DTYPES}),
    "replay": ({"trace": ["trace.yaml"]}, {"algorithm": ALGORITHMS}),
    "fleet": ({"duration": ["1s", "1h", "30d"]},
              {"job-chips": [1, 4, 8], "mtbf": ["0s", "10h", "100y"], "ocs": ["on", "off"],
               "repair": ["0s", "1y"], "spares": [1, 99], "scheduler": ["fifo"], "demand": ["1%", "500%"],
               "checkpoint-interval": ["1s", "1y"], "checkpoint-time": ["0s", "1d"],
               "restart-time": ["0s", "1d"]}),
    "collective flows": ({"op": OPERATIONS, "size": [0, 1, 1000003, "1TiB"], "network": ["flow"]},
                         {"algorithm": ALGORITHMS, "timeline": ["timeline.json"], "sample": ["1ps", "1s"]}),
    "train flows": ({"model": MODELS, "batch": [48, 96], "network": ["flow"]},
                    {**{axis: DEGREES for axis in ("tp", "pp", "cp", "ep")}, "timeline": ["timeline.json"]}),
    "infer flows": ({**SMALL_LOAD, "network": ["flow"]},
                    {"tp": DEGREES, "pp": DEGREES, "ep": DEGREES, "prefill-chips": [1, 4]}),
    "replay flows": ({"trace": ["trace.yaml"], "network": ["flow"]}, {"algorithm": ALGORITHMS}),
    "compare collective": ({"workload": ["collective"], "op": OPERATIONS, "size": [0, "1MiB"],
                            "chips": ["1", "2,4", "3,8"]}, {"scaling": ["weak"]}),
    "compare train": ({"workload": ["train"], "model": MODELS, "batch": [4], "chips": ["1,2", "4"]},
                      {"scaling": ["weak"], **TRAINING}),
    "compare slices": ({"workload": ["train"], "model": ["gpt2", "dlrm"], "batch": [16], "systems": SLICES,
                        "slices": ["2", "1,2", "3,1"], "effort": ["quick"]},
                       {"scaling": ["weak"], "dp": DEGREES, "chips": ["8"], **TRAINING}),
    "plan by a date": ({"model": ["gpt2"], "batch": [4], "tokens": ["1B"], "max-chips": [1], "top": [1],
                        "deadline": DEADLINES}, {"start": ["1900-01-01", "2028-02-29", "2199-12-31"]}),
    "plan training": ({"model": ["gpt2", "llama3-8b"], "batch": [4], "tokens": ["1B"],
                       "max-chips": [1, 4], "top": [1]},
                      {"deadline": ["1s", "1y"], "budget": [1, 1e9], "max-power": ["1W", "1MW"],
                       "minimize": ["time", "energy"], **TRAINING}),
    "plan serving": ({**SMALL_LOAD, "max-chips": [1, 2], "top": [1], "ttft": ["10s"]}, SERVING),
}
TRACE = """podsim-trace: 1
mesh: {dp: 4}
ops:
  - matmul: {m: 512, k: 512, n: 512}
  - {all-reduce: 1MiB, over: dp}
"""


def draw(kind, chance):
    command = kind.split()[0]
    always, sometimes = KINDS[kind]
    lists = {"fault": FAULTS + POD_FAULTS, "set": SETTINGS}
    if command in ("compare", "plan"):
        always = {"systems": FAMILIES, **always}
    elif chance.random() < 0.5:
        always, sometimes = {"system": PODS, **always}, {"slices": [2, 3], **sometimes}
    else:
        always = {"system": CLUSTERS, **always}
        lists = {"fault": FAULTS + CLUSTER_FAULTS, "set": SETTINGS + CLUSTER_SETTINGS}
    if command == "fleet":
        del lists["fault"]
    else:
        sometimes = {**OF_LINKS, **sometimes}
    odd = {name: values for name, values in {**COMMON, **sometimes}.items() if chance.random() < ODD_SHARE}
    scenario = {name: chance.choice(values) for name, values in {**always, **odd}.items()}
    for name, values in lists.items():
        if count := chance.choice([0, 0, 0, 1, 1, 2]):
            scenario[name] = chance.sample(values, count)
    return {"command": command, **scenario}


def ends_well(podsim, arguments, scenario):
    """The command's output, or None if it failed with a message."""
    done = podsim.run(arguments, "--quiet", code=None)
    assert done.returncode in (0, 1, 2), (arguments, scenario, done.stderr)
    if done.returncode == 0:
        return done.stdout
    assert "podsim: error: " in done.stderr and "deadlock" not in done.stderr, (scenario, done.stderr)
    return None


@pytest.mark.parametrize("kind", KINDS)
def test_a_result_or_a_clear_error(podsim, kind):
    podsim.write("trace.yaml", TRACE)
    results = []
    for seed in SEEDS:
        chance = random.Random(f"{kind} {seed}")
        options = draw(kind, chance)
        scenario = json.dumps(options)
        stored = chance.random() < STORED_SHARE
        podsim.write("s.json", scenario)
        output = ends_well(podsim, f"run s.json --json {'' if stored else '--no-db'}", scenario)
        if output is None:
            continue
        for result in map(json.loads, output.splitlines()):
            assert math.isfinite(result["time_s"]) and result["time_s"] >= 0, scenario
            assert 0 <= result["max_link_utilization"] <= 1 + 1e-9, scenario
            results.append(result)
        has_baseline = "system" in options and ("fault" in options or "slices" in options)
        if has_baseline or chance.random() < TEXT_SHARE:
            text = ends_well(podsim, "run s.json --no-db", scenario)
            assert text and not re.search(r"\b(nan|inf)|\(null\)", text.replace("infer", "")), scenario
        if stored:
            assert ends_well(podsim, "explain --no-what-if", scenario), scenario
            podsim.run("report", results[-1]["run_id"])
    assert results

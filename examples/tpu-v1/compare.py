#!/usr/bin/env python3
"""Sets TPU v1 beside a K80 and a Haswell, against Jouppi et al. (arXiv:1704.04760).

Each of the paper's six applications stands as one multiply that uses a weight as often as the
application does. The TPU runs it in int8 at the paper's batch. The other two run it in fp32 at a
batch of at most 16, which is assumed to be all that a response time of a few milliseconds allows.
"""

import json
import os
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILT = HERE.parents[1] / "build" / "podsim"
PODSIM = os.environ.get("PODSIM", BUILT if BUILT.exists() else "podsim")
LAYER_SIDE = 2048
SMALL_BATCH = 16

# Name, batch, multiply-adds for each weight, share of the load, published TOP/s on the TPU.
APPLICATIONS = [
    ("MLP0", 200, 200, 0.61 / 2, 12.3),
    ("MLP1", 168, 168, 0.61 / 2, 9.7),
    ("LSTM0", 64, 64, 0.29 / 2, 3.7),
    ("LSTM1", 96, 96, 0.29 / 2, 2.8),
    ("CNN0", 8, 2888, 0.05 / 2, 86.0),
    ("CNN1", 32, 1750, 0.05 / 2, 14.1),
]
TDP_W = {"TPU v1": 75, "K80": 150, "Haswell": 145}


def tera_ops(system, dtype, rows):
    command = [PODSIM, "matmul", "--system", system, "--dtype", dtype, "--m", rows,
               "--k", LAYER_SIDE, "--n", LAYER_SIDE, "--no-db", "--json"]
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output)["flops_per_s"] / 1e12


def rates(batch, uses):
    small_uses = uses * min(batch, SMALL_BATCH) // batch
    return {"TPU v1": tera_ops("tpu-v1", "int8", uses),
            "K80": tera_ops(HERE / "k80.yaml", "fp32", small_uses),
            "Haswell": tera_ops(HERE / "haswell.yaml", "fp32", small_uses)}


def main():
    print(f"{'TOP/s':<8}{'published':>10}" + "".join(f"{chip:>10}" for chip in TDP_W))
    speedups = {"K80": 0.0, "Haswell": 0.0}
    whole_load = sum(share for *_, share, _ in APPLICATIONS)
    for name, batch, uses, share, published in APPLICATIONS:
        rate = rates(batch, uses)
        print(f"{name:<8}{published:>10.1f}" + "".join(f"{rate[chip]:>10.2f}" for chip in TDP_W))
        for chip in speedups:
            speedups[chip] += share / whole_load * rate["TPU v1"] / rate[chip]

    print(f"\n{'TPU v1 over':<12}{'speed':>10}{'per watt of TDP':>18}")
    for chip, speedup in speedups.items():
        print(f"{chip:<12}{speedup:>10.1f}{speedup * TDP_W[chip] / TDP_W['TPU v1']:>18.1f}")
    print(f"{'published':<12}{'15 to 30':>10}{'30 to 80':>18}")


if __name__ == "__main__":
    main()

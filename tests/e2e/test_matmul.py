"""podsim matmul, and the chip keys."""

import os
import subprocess
import sys

import pytest
from pytest import approx

from harness import BINARY, ROOT

SQUARE = "matmul --m 4096 --k 4096 --n 4096"


def test_the_ideal_chip_runs_at_its_peak_or_its_bandwidth(podsim):
    square = podsim.one(SQUARE, "--system torus:1")
    assert square["time_s"] == approx(2 * 4096**3 / 100e12)
    assert (square["utilization"], square["bound"]) == (approx(1), "compute")
    thin = podsim.one("matmul --m 1 --k 10000 --n 10000 --dtype fp32 --system torus:1")
    assert (thin["time_s"], thin["bound"]) == (approx(4 * 100.02e6 / 1e12), "memory")


def test_a_slow_chip_is_slower(podsim):
    assert podsim.one(SQUARE, "--system torus:1 --fault chip0=50%")["utilization"] == approx(0.5)


@pytest.mark.parametrize("system, setting", [
    ("h100:1", "kind=ideal"), ("tpu-v5p:1", "array_side=3000"), ("h100:1", "matrix_units=127"),
    ("h100:1", "block=1GB"), ("h100:1", "compute_efficiency=50%"), ("h100:1", "hbm_efficiency=1%"),
    ("h100:1", "kernel_latency=1ms"), ("tpu-v1", "activation_buffer=0"),
])
def test_every_chip_key_moves_the_time(podsim, system, setting):
    plain = podsim.one(SQUARE, f"--dtype int8 --system {system}")["time_s"]
    changed = podsim.one(SQUARE, f"--dtype int8 --system {system} --set chip.{setting}")["time_s"]
    assert changed != approx(plain, rel=0.005)


def test_a_missing_type_falls_back_with_a_warning_or_is_refused(podsim):
    assert "multiplied as bf16" in podsim.run(SQUARE, "--system a100:1 --dtype fp8").stderr
    assert "--dtype int8" in podsim.error(SQUARE, "--system tpu-v1")


def test_a_matmul_too_long_to_time_is_refused(podsim):
    assert podsim.run("matmul --m 1e12 --k 1e12 --n 1e12 --system h100:1", code=None).returncode


def test_measured_matmuls(podsim):
    (group,) = podsim.json("validate", ROOT / "measurements" / "matmul.csv")
    assert group["median_error"] <= 0.04 and group["p90_error"] <= 0.15


def test_tpu_v1_beside_its_peers():
    output = subprocess.run([sys.executable, ROOT / "examples" / "tpu-v1" / "compare.py"], text=True,
                            check=True, capture_output=True, env={**os.environ, "PODSIM": BINARY})
    rows = {words[0]: words[1:] for words in map(str.split, output.stdout.splitlines()) if words}
    for application in "MLP0", "LSTM0", "CNN0":
        published, predicted = map(float, rows[application][:2])
        assert predicted == approx(published, rel=0.1)
    speed, per_watt = map(float, rows["Haswell"])
    assert 15 <= speed <= 30 and 30 <= per_watt <= 80

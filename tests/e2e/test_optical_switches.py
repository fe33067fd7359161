"""--fault ocsN: which cables it takes, and what that costs."""

import pytest
from pytest import approx


def cost(podsim, line, fault):
    return podsim.one(line, "--no-db")["time_s"] / podsim.one(line, "--fault", fault)["time_s"]


def test_a_twisted_slice_keeps_its_measured_all_to_all(podsim):
    """Zu and others (NSDI 2024) measured 54.3 GB/s, and 53.7 with a switch down."""
    line = "collective all-to-all --system tpu-v4:4x8x8:twisted --size 256MiB"
    assert cost(podsim, line, "ocs0=down") == approx(53.7 / 54.3, rel=0.06)
    assert sorted(podsim.query(
        "SELECT src, dst FROM link_stats WHERE bandwidth_Bps = 0 AND link_id % 2 = 0")) == [
        ("chip131", "chip16"), ("chip147", "chip0"), ("chip19", "chip128"), ("chip3", "chip144")]
    assert "ocs0 is down" in podsim.run("explain 1").stdout


def test_rings_lose_half(podsim):
    line = "collective all-reduce --system tpu-v4:4x4x4 --size 256MiB"
    assert cost(podsim, line, "ocs21=down") == approx(0.5, abs=0.07)


def test_a_slow_switch_serves_every_slice(podsim):
    podsim.run("collective all-reduce --system tpu-v5p:4x4x4 --slices 2 --size 1MiB --fault OCS47=25%")
    assert sorted(podsim.query(
        "SELECT src, dst, bandwidth_Bps / (SELECT max(bandwidth_Bps) FROM link_stats WHERE tier = 'z')"
        " AS kept FROM link_stats WHERE tier = 'z' AND kept < 1 AND link_id % 2 = 0")) == [
        ("chip127", "chip79", 0.25), ("chip63", "chip15", 0.25)]


@pytest.mark.parametrize("system, fault, message", [
    ("h100:16", "ocs0", "no optical switches"), ("tpu-v5e:16x16", "ocs0", "no optical switches"),
    ("tpu-v4:2x2x4", "ocs0", "multiple of 4"), ("tpu-v4:4x4x4", "ocs48", "ocs0 to ocs47"),
    ("tpu-v4:4x4x4", "ocs1x", "ocs0 to ocs47")])
def test_a_switch_that_is_not_there_is_refused(podsim, system, fault, message):
    assert message in podsim.error(f"collective all-reduce --size 1 --system {system} --fault {fault}=down")

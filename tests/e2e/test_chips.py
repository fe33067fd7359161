"""Today's chips, tori of many axes, and what a network costs."""

import pytest

from harness import ROOT

GIB = 2**30


def test_boardfly_has_its_published_diameter(podsim):
    result = podsim.one("systems tpu-8i:1024")
    assert (result["diameter"], result["links"]) == (7, 2 * (256 * 6 + 32 * 28 + 32 * 31 // 2))
    assert podsim.one("systems tpu-8t:8x8x16")["diameter"] == 16
    assert "try 32" in podsim.error("systems tpu-8i:40")


@pytest.mark.parametrize("system", ["tpu-8t:2x2x1", "tpu-8i:64"])
def test_an_announced_chip_is_marked_and_has_no_cost(podsim, system):
    command = f"collective all-reduce --size 1GiB --verify --system {system}"
    result = podsim.one(command)
    assert result["announced"] and result["cost"] is None and result["chip_hour"] is None
    assert "announced" in podsim.run(command).stdout
    priced = podsim.one(command, "--set cost.chip_hour=3600")
    assert priced["cost"] == pytest.approx(priced["chips"] * priced["time_s"])


def test_a_system_without_a_price_never_wins_on_cost(podsim):
    command = "compare collective all-reduce --size 1GiB --systems tpu-8t,h100,h200 --chips 8 --no-db"
    assert [row["relative_cost"] for row in podsim.json(command)][:2] == [None, 1]
    text = podsim.run(command).stdout
    assert "h100 is the cheapest" in text and "(announced)" in text and "nan" not in text


def test_calibrate_knows_the_new_gpus(podsim):
    assert podsim.json("calibrate --no-db", ROOT / "tests/cases/nccl-h800-allreduce.log")[0]["verdict"] == "normal"
    assert podsim.json("calibrate --no-db", ROOT / "tests/cases/nccl-gh200.log")[0]["system"] == "gh200:8"


@pytest.mark.parametrize("side, axes", [(4, 4), (3, 5), (2, 6)])
def test_a_wide_torus_uses_all_its_axes(podsim, side, axes):
    system, chips = "--no-db --set link.latency=1ns --system torus:" + "x".join([str(side)] * axes), side**axes
    gather = podsim.one("collective all-gather --size 1GiB --verify", system)
    assert gather["time_s"] == pytest.approx(GIB * (chips - 1) / (2 * axes * chips * 100e9), rel=1e-3)
    exchange = podsim.one("collective all-to-all --size 1GiB", system)
    bound_s = GIB * (side // 2) * (side - side // 2) / side / 2 / 100e9
    assert bound_s <= exchange["time_s"] <= 1.15 * bound_s


def test_each_axis_has_its_own_bandwidth(podsim):
    system = "--no-db --system torus:8x8 --set link.latency=1ns --set link.axis_factors=1,0.5"
    along = [podsim.one("collective all-gather --size 1GiB --axes", axis, system)["time_s"] for axis in "xy"]
    assert along == pytest.approx([GIB * 7 / 16 / rate for rate in (100e9, 50e9)], rel=1e-3)
    # Two thirds of the data go along x first, and their second pass, along y, is the longer one.
    both = podsim.one("collective all-gather --size 1GiB --verify", system)["time_s"]
    assert both == pytest.approx(GIB * 2 / 3 * 7 / 16 * (1 / 100e9 + 1 / 8 / 50e9), rel=0.01)
    assert podsim.one("systems trainium2:64")["bisection_Bps"] == 32 * 64e9


def owned(podsim, options):
    result = podsim.one("collective all-reduce --size 1MiB --system h100:1024 --pricing owned --no-db",
                        "--set cost.electricity_kwh=0 --set cost.lifetime=1h --set power.pue=1", options)
    return result["chip_hour"], result["peak_power_w"] / 1024


def test_a_network_costs_and_draws_by_its_parts(podsim):
    """At 4:1 a GPU does without 3/4 of an uplink: two ports, two transceivers and a cable."""
    price, power = owned(podsim, "")
    assert (price, power) == pytest.approx((40000, 574 + 230 + 115))
    assert owned(podsim, "--set network.oversubscription=4") == pytest.approx(
        (price - 0.75 * (2 * 694 + 2 * 199 + 50), power - 0.75 * (2 * 18 + 2 * 9)))


def test_an_own_purchase_price_holds_its_network(podsim):
    tapered = "--set network.oversubscription=4 --set cost.purchase=30000"
    assert owned(podsim, tapered)[0] == pytest.approx(30000)
    assert owned(podsim, tapered + " --set cost.cable=100")[0] == pytest.approx(30000 - 75)


def test_boardfly_sums_in_trays_and_groups_before_it_uses_its_fibres(podsim):
    """Sent whole, the buffer would twice cross a chip's one fibre of 200 GB/s."""
    result = podsim.one("collective all-reduce --size 1GiB --system tpu-8i:128 --verify --no-db")
    assert result["time_s"] < 2 * GIB * 3 / 4 / 200e9

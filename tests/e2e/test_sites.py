"""Several data centres, joined by long links."""

import pytest

GIB = 2**30
LINK = "--set site.bandwidth=10GB/s --set site.latency=20ms"
RATE, LATENCY = 10e9, 0.02
SYSTEMS = [("h100:32", 2), ("h100:48", 3), ("tpu-v5p:2x2x2 --slices 4", 2), ("torus:4 --slices 4", 4),
           ("h100:32 --set network.topology=dragonfly", 2), ("h100:32 --set network.topology=rail-only", 2)]


def long_links(podsim):
    return [sent for (sent,) in podsim.query("SELECT bytes FROM link_stats WHERE tier = 'site' AND src LIKE 'site%'")]


@pytest.mark.parametrize("system, sites", SYSTEMS)
@pytest.mark.parametrize("op, halves", [("all-reduce", 2), ("all-gather", 1), ("reduce-scatter", 1)])
def test_a_collective_crosses_the_long_link_only_summed(podsim, system, sites, op, halves):
    result = podsim.one("collective", op, "--system", system, f"--sites {sites} --size 3GiB --verify", LINK)
    crossing = halves * 3 * GIB * (sites - 1) / sites
    assert long_links(podsim) == pytest.approx([crossing] * sites, rel=1e-3)
    assert crossing / RATE + LATENCY < result["time_s"] < 1.3 * crossing / RATE + halves * LATENCY


@pytest.mark.parametrize("system, sites", SYSTEMS[:4])
def test_a_broadcast_enters_each_site_once(podsim, system, sites):
    result = podsim.one("collective broadcast --system", system, f"--sites {sites} --size 3GiB --verify", LINK)
    assert sum(long_links(podsim)) == pytest.approx((sites - 1) * 3 * GIB, rel=1e-3)
    assert result["time_s"] < 1.3 * 3 * GIB / RATE + sites * LATENCY


def test_a_small_all_reduce_between_two_sites_pays_one_latency(podsim):
    result = podsim.one("collective all-reduce --system h100:64 --sites 2 --size 1KiB --no-db", LINK)
    assert result["time_s"] == pytest.approx(LATENCY, rel=0.02)


@pytest.mark.parametrize("network", ["flow", "chunk", "packet"])
@pytest.mark.parametrize("fault, share", [("", 1), ("--fault site0-wan0=50%", 0.5)])
def test_every_fidelity_fills_the_long_link(podsim, network, fault, share):
    result = podsim.one("collective all-reduce --system torus:2 --slices 2 --sites 2 --size 100MB --no-db",
                        "--set site.bandwidth=1GB/s --set site.latency=20ms --network", network, fault)
    assert result["time_s"] == pytest.approx(0.1 / share + LATENCY, rel=0.03)


@pytest.mark.parametrize("system", ["h100:32", "tpu-v5p:2x2x2 --slices 4"])
def test_replicas_take_the_sites_before_stages_do(podsim, system):
    result = podsim.one("train --model gpt2 --batch 128 --sites 2 --dp 2 --fsdp 4 --pp 2 --tp 2 --no-db --system", system)
    assert "dp=site" in result["placement"].split(",")


def test_explain_tries_a_wider_long_link(podsim):
    podsim.one("collective all-reduce --system h100:16 --sites 2 --size 1GiB", LINK)
    assert "double bandwidth between sites" in podsim.run("explain").stdout


@pytest.mark.parametrize("system, mend", [
    ("h100:24", "give 16 GPUs"), ("h100:9", "split evenly"), ("tpu-v5p:4x4x4", "--slices 2"),
    ("dragonfly:2x2x4", "one network")])
def test_chips_that_cannot_be_split_are_refused(podsim, system, mend):
    assert mend in podsim.error("systems --sites 2", system)


def test_a_site_holds_its_share_of_the_slices(podsim):
    dimensions = podsim.one("systems tpu-v5p:2x2x2 --slices 6 --sites 2")["dimensions"]
    assert [(each["name"], each["size"]) for each in dimensions[3:]] == [("slice", 3), ("site", 2)]

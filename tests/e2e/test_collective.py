"""Collectives on the ideal fabrics (100 GB/s and 1 us a link) against their closed forms."""

import math

import pytest
from pytest import approx

H = 1e-6
W = 100e9
GIB = 2**30
SLOW_RING = "--set link.bandwidth=50GB/s --algorithm ring"


def collective(podsim, *arguments):
    return podsim.one("collective", *arguments, "--no-db")


def slow_ring_s(chips, size):
    return 2 * (chips - 1) * (H + -(-size // chips) / 50e9)


@pytest.mark.parametrize("chips, size", [
    (8, 2**31), (8, 2**32), (8, 2**40), (8, 800_000_000), (1, 168_000_000), (3, 168_000_000),
    (6, 168_000_000), (7, 168_000_000), (24, 168_000_000), (7, 1000), (8, 1), (8, 0)])
def test_ring_all_reduce(podsim, chips, size):
    result = collective(podsim, f"all-reduce --system torus:{chips} --size {size}", SLOW_RING)
    assert result["time_ps"] == round(slow_ring_s(chips, size) * 1e12)
    assert result["link_bytes"] == 2 * chips * (chips - 1) * -(-size // chips)


S = 96_000_000


@pytest.mark.parametrize("op, system, options, expected_s", [
    ("all-gather", "torus:8", "--algorithm ring", 7 * (H + S / 8 / W)),
    ("reduce-scatter", "torus:8", "--algorithm ring", 7 * (H + S / 8 / W)),
    ("all-gather", "mesh:4x4", "--algorithm ring", 15 * (H + S / 16 / W)),
    ("all-gather", "torus:3x2x4", "--algorithm ring", 23 * (H + S / 24 / W)),
    ("broadcast", "torus:8", "--algorithm ring", 7 * H + S / W),
    ("all-gather", "torus:8", "--algorithm torus", 4 * H + S * 7 / 8 / 2 / W),
    ("all-gather", "torus:5", "--algorithm torus", 2 * H + S * 4 / 5 / 2 / W),
    ("all-gather", "torus:2", "--algorithm torus", H + S / 4 / W),
    ("reduce-scatter", "mesh:8", "--algorithm torus", 7 * (H + S / 8 / W)),
    ("all-gather", "mesh:8", "--algorithm torus", 7 * (H + S / 8 / W)),
    ("all-reduce", "torus:4x4x4", "--algorithm torus", 12 * H + S * 63 / 64 / 3 / W),
    ("all-reduce", "torus:4x4x4", "--algorithm hierarchical", 12 * H + S * 63 / 64 / W),
    ("all-reduce", "torus:4x8x4", "--axes y", 8 * H + S * 7 / 8 / W),
    ("all-gather", "torus:4x8x4", "--axes z,x", 4 * H + S * 15 / 16 / 4 / W),
    ("all-gather", "torus:4x1", "--axes y", 0),
    ("all-reduce", "switch:16", "--algorithm ring", 30 * (2 * H + S / 16 / W)),
    ("all-reduce", "switch:16", "--algorithm halving-doubling", 2 * (8 * H + S * 15 / 16 / W)),
    ("all-reduce", "switch:16", "--algorithm recursive-doubling", 4 * (2 * H + S / W)),
    ("all-reduce", "switch:16", "--algorithm direct", 2 * (2 * H + S * 15 / 16 / W)),
    ("all-gather", "switch:60", "--algorithm hierarchical", (1 + 1 + 2 + 4) * 2 * H + S * 59 / 60 / W),
    ("all-to-all", "switch:16", "", 2 * H + S * 15 / 16 / W),
    ("broadcast", "switch:16", "--algorithm direct", 2 * H + 15 * S / W),
    ("send-recv", "torus:8x8", "--from 1 --to 27", 5 * H + S / W),
    ("send-recv", "switch:4", "", 2 * H + S / W),
])
def test_closed_forms(podsim, op, system, options, expected_s):
    result = collective(podsim, f"{op} --system {system} --size {S} {options} --verify")
    assert result["time_s"] == approx(expected_s, rel=1e-9)
    assert result["verified"] and result["bound_s"] <= result["time_s"]


@pytest.mark.parametrize("shape, chips, links, slack", [
    ("8x8x8", 512, 6, 0.03), ("16x16", 256, 4, 0.03), ("16x20x28", 8960, 6, 0.10),
    ("4x4x8", 128, 6, 0.20)])
def test_all_reduce_nears_its_bound(podsim, shape, chips, links, slack):
    result = collective(podsim, f"all-reduce --system torus:{shape} --size 1GiB")
    bound_s = 2 * GIB * (chips - 1) / chips / (links * W)
    assert result["bound_s"] == approx(bound_s)
    assert bound_s < result["time_s"] < bound_s * (1 + slack)
    assert result["algbw_Bps"] == approx(GIB / result["time_s"])
    assert result["busbw_Bps"] == approx(result["algbw_Bps"] * 2 * (chips - 1) / chips)
    assert result["link_bytes"] == 2 * chips * (chips - 1) * -(-GIB // chips)


@pytest.mark.parametrize("side", [4, 8])
def test_all_to_all_nears_the_bisection_bound(podsim, side):
    result = collective(podsim, f"all-to-all --system torus:{side}x{side}x{side} --size 256MiB")
    bound_s = 2**28 * side / 8 / W
    assert result["bound_s"] == approx(bound_s)
    assert bound_s < result["time_s"] < bound_s * 1.05


def test_only_a_slices_own_traffic_counts_against_its_bisection(podsim):
    result = collective(podsim, f"all-to-all --system mesh:16 --slices 2 --size {S}")
    assert result["bound_s"] == approx(S / 2 * 16 / 4 / W)
    assert result["bound_s"] < result["time_s"]


@pytest.mark.parametrize("shape, links", [("64", 2), ("65", 2), ("32x32", 4), ("8x8x8", 6)])
def test_a_broadcast_is_one_scatter_and_one_gather(podsim, shape, links):
    result = collective(podsim, f"broadcast --system torus:{shape} --size 1GiB",
                        "--algorithm torus --verify")
    assert result["time_s"] == approx(2 * GIB / (links * W), rel=0.05)


@pytest.mark.parametrize("slices", [2, 5])
def test_a_broadcast_across_slices_uses_every_nic(podsim, slices):
    result = collective(podsim, f"broadcast --system torus:8 --slices {slices} --size 1GiB --verify",
                        "--set node.chips=1 --set nic.count=1 --set nic.bandwidth=5GB/s",
                        "--network packet --set packet.size=1MiB --set packet.buffer=8MiB")
    assert result["bound_s"] == approx(GIB / (8 * 5e9))
    scatter_s = gather_s = GIB * 7 / 8 / (2 * W)
    packet_s = 2**20 / 5e9  # which each relay may lag by
    assert result["time_s"] == approx(scatter_s + result["bound_s"] + gather_s, abs=slices * packet_s)


def test_a_large_switch_folds_and_nears_its_bound(podsim):
    result = collective(podsim, "all-reduce --system switch:100000 --size 1GB")
    steps = 5 * 1 + 5 * 4  # a ring for each factor of 2^5 x 5^5
    assert result["engine"]["folded"]
    assert result["time_s"] == approx(2 * (steps * 2 * H + 1e9 * 0.99999 / W))


@pytest.mark.parametrize("chips", [512, 1024, 2048])
def test_a_broadcast_on_a_switch_scatters_and_gathers(podsim, chips):
    """Each half moves nearly all of the buffer through one link, in at most log2 n steps."""
    result = collective(podsim, f"broadcast --system switch:{chips} --size 16MiB")
    wire_s = 2**24 * (chips - 1) / chips / W
    assert 2 * wire_s < result["time_s"] <= 2 * (wire_s + math.log2(chips) * 2 * H)


@pytest.mark.parametrize("shapes", [("4x4x8", "8x4x4"), ("2x8", "8x2"), ("4x8x16", "4x16x8")])
def test_the_order_of_the_axes_does_not_matter(podsim, shapes):
    first, second = (collective(podsim, f"all-reduce --system torus:{shape} --size 1GiB")["time_s"]
                     for shape in shapes)
    assert first == approx(second, rel=0.01)


@pytest.mark.parametrize("op", ["all-reduce", "all-gather", "broadcast", "all-to-all"])
@pytest.mark.parametrize("system", ["torus:4x4x4", "mesh:3x4", "switch:16", "switch:65", "v5e-64"])
def test_auto_is_near_the_best_and_never_faster_for_more(podsim, op, system):
    def times(algorithm):
        run = podsim.run(f"collective {op} --system {system} --size 1,64,4KiB,256KiB,16MiB,1GiB",
                         f"--algorithm {algorithm} --no-db --csv", code=None)
        header, *rows = [line.split(",") for line in run.stdout.splitlines()] or [[]]
        return [float(row[header.index("time_s")]) for row in rows]

    auto = times("auto")
    assert auto == sorted(auto) and len(auto) == 6
    # On a real TPU, auto keeps to what its library would use.
    others = [] if system.startswith("v5e") else ["direct", "tree", "halving-doubling", "hierarchical"]
    for algorithm in ["ring", "torus", *others]:
        for chosen_s, named_s in zip(auto, times(algorithm)):
            assert chosen_s <= named_s * 1.1, algorithm


@pytest.mark.parametrize("op", ["all-gather", "broadcast"])
def test_auto_is_never_faster_for_more_across_slices(podsim, op):
    runs = podsim.json(f"collective {op} --system v5e-16 --slices 8 --size 64..16MiB --no-db")
    times = [run["time_s"] for run in runs]
    assert times == sorted(times)


def test_auto_chooses_by_size(podsim):
    small, large = podsim.json("collective all-reduce --system tpu-v5p:8x8x8 --size 1KiB,1GiB")
    assert (small["algorithm"], large["algorithm"]) == ("recursive-doubling", "torus")


@pytest.mark.parametrize("chips", range(2, 34))
def test_a_tree_injects_the_buffer_twice_on_each_edge(podsim, chips):
    result = collective(podsim, f"all-reduce --system switch:{chips} --size 10000001",
                        "--algorithm tree --verify")
    assert result["link_bytes"] == 2 * 2 * (chips - 1) * 10000001  # two links a message


def test_idle_links_have_rows_and_busy_ones_their_bytes(podsim):
    podsim.json("collective all-reduce --system torus:8 --size 8e8,1TiB", SLOW_RING)
    sql = "SELECT count(*), bytes, round(busy_s, 9) FROM link_stats WHERE run_id = ? GROUP BY 2, 3"
    assert podsim.query(sql, 1) == [(8, 0, 0), (8, 1_400_000_000, 0.028)]
    assert podsim.query(sql, 2)[1][:2] == (8, 1_924_145_348_608)


def test_statistics_are_possible(podsim):
    run = podsim.one("collective all-to-all --system mesh:3x4x2 --size 10MB --jitter 20%")
    links = podsim.query("SELECT bytes, bandwidth_Bps, busy_s, utilization, wait_s FROM link_stats")
    assert sum(link[0] for link in links) == run["link_bytes"]
    assert max(link[3] for link in links) == approx(run["max_link_utilization"])
    for carried, bandwidth, busy_s, _, wait_s in links:
        assert W / 1.25 <= bandwidth <= W and wait_s > 0
        assert carried <= bandwidth * busy_s * (1 + 1e-12) and busy_s <= run["time_s"]
    for (total_s,) in podsim.query("SELECT compute_s + exposed_comm_s + idle_s FROM chip_stats"):
        assert total_s == approx(run["time_s"])


def test_text_gives_the_answer(podsim):
    text = podsim.run("collective all-reduce --system torus:8 --size 8e8", SLOW_RING).stdout
    for part in ["28.01 ms", "ring", "28.56 GB/s", "49.98 GB/s", "14 ms", "chip0 -> chip1"]:
        assert part in text
    table = podsim.run("collective all-gather --system torus:8 --size 1KiB..4KiB").stdout
    assert all(f"{size} KiB" in table for size in (1, 2, 4))


@pytest.mark.parametrize("arguments, parts", [
    ("all-reduse --system torus:4 --size 1", ["all-reduce"]),
    ("all-reduce --system torus:4", ["--size"]),
    ("all-reduce --system torus:4 --size 17TiB", ["--size", "16 TiB"]),
    ("all-reduce --system torus:4 --size 1 --algorithm rnig", ["'ring'"]),
    ("all-reduce --system torus:6 --size 1 --algorithm halving-doubling", ["power of two", "ring"]),
    ("all-reduce --system switch:4 --size 1 --algorithm torus", ["torus", "ring"]),
    ("all-reduce --system torus:4 --size 1 --algorithm nvls", ["nvls", "ring"]),
    ("all-gather --system torus:4 --size 1 --algorithm tree", ["tree", "ring"]),
    ("all-reduce --system h100:8454144 --size 1 --algorithm ring", ["steps", "use auto"]),
    ("all-reduce --system torus:4x4 --size 1 --axes z", ["--axes", "x, y"]),
    ("all-reduce --system torus:4x4 --size 1 --axes x,x", ["--axes", "twice"]),
    ("all-reduce --system torus:4 --size 1 --to 2", ["send-recv"]),
    ("send-recv --system torus:4 --size 1 --to 4", ["--to", "0 to 3"]),
    ("send-recv --system torus:4 --size 1 --to 0", ["different"]),
    ("all-to-all --system torus:64x64x64 --size 1GiB --jitter 1% --network chunk", ["limit", "ranks"]),
    ("all-to-all --system torus:64x64x64 --size 1GiB --jitter 1%", ["limit", "fewer chips"]),
    ("all-reduce --system torus:32x32x32 --size 1GiB --verify", ["--verify", "10240"]),
    ("all-reduce --system torus:8x8x8 --size 1GiB --sample 1ns", ["--sample", "longer"]),
    ("all-reduce --system torus:8 --size 16TiB --set link.bandwidth=1MB/s", ["26 days"]),
])
def test_bad_input_is_refused(podsim, arguments, parts):
    message = podsim.error("collective", arguments)
    assert all(part in message for part in parts), message

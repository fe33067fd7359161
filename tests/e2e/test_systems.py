"""Systems by name and by file, multislice, faults and jitter."""

import re

import pytest
from harness import ROOT

SEND = "collective send-recv --size 1GB --no-db --system"


@pytest.mark.parametrize("system, name, links, diameter", [
    ("tpu-v5p:2x2x2", "tpu-v5p:2x2x2", 24, 3),
    ("tpu-v5p:2x4x4", "tpu-v5p:2x4x4", 128, 7),
    ("v5p-128", "tpu-v5p:4x4x4", 384, 6),
    ("tpu-v5p:6144", "tpu-v5p:16x16x24", 36864, 28),
    ("tpu-v5p:8960", "tpu-v5p:16x20x28", 53760, 32),
    ("tpu-v5e:8x16", "tpu-v5e:8x16", 480, 15),
    ("v5litepod-256", "tpu-v5e:16x16", 1024, 16),
    ("v6e-64", "tpu-v6e:8x8", 224, 14),
    ("v4-256:twisted", "tpu-v4:4x4x8:twisted", 768, 6),
    ("tpu7x-8", "tpu-v7x:2x2x1", 8, 2),
    ("v3-2048", "tpu-v3:32x32", 4096, 32),
    ("tpu-v2:1", "tpu-v2:1x1", 0, 0),
    ("tpu-v1", "tpu-v1:1", 0, 0),
    ("torus:2x1x3", "torus:2x1x3", 24, 2),
    ("torus:256x256x256", "torus:256x256x256", 6 * 2**24, 384),
    ("mesh:4x4", "mesh:4x4", 48, 6),
    ("switch:16", "switch:16", 32, 2),
])
def test_names_shapes_and_wrap_rules(podsim, system, name, links, diameter):
    result = podsim.one("systems", system)
    assert (result["system"], result["links"], result["diameter"]) == (name, links, diameter)


@pytest.mark.parametrize("system, bisection_Bps", [
    ("v5e-256", 1.6e12),  # as Google publishes it
    ("torus:4x4x8", 32e11), ("torus:4x4x8:twisted", 64e11), ("mesh:4x8", 4e11), ("switch:16", 8e11),
    ("tpu-v5p:4x4x4 --slices 4", 2 * 16 * 25e9),
])
def test_bisection(podsim, system, bisection_Bps):
    assert podsim.one("systems", system)["bisection_Bps"] == pytest.approx(bisection_Bps)


def test_every_preset_survives_its_own_file(podsim):
    presets = podsim.json("systems")
    assert {"torus", "tpu-v1", "tpu-v7x", "h100"} <= {preset["name"] for preset in presets}
    files = sorted(path.stem for path in ROOT.glob("hardware/presets/*.yaml"))
    assert sorted(preset["name"] for preset in presets) == files
    for preset in presets:
        text = podsim.run("systems --yaml", preset["name"]).stdout
        podsim.write("copy.yaml", text)
        assert podsim.run("systems copy.yaml --yaml").stdout == text
        assert podsim.one("systems copy.yaml") == preset


def test_a_printed_file_keeps_size_and_overrides(podsim):
    system = "tpu-v4:4x4x8:twisted --set link.bandwidth=400Gbps --set 'description=a: \"#b\"'"
    text = podsim.run("systems --yaml", system).stdout
    podsim.write("my pods/a.yaml", text.replace("\n", "\r\n").encode("utf-16"))
    assert podsim.one("systems 'my pods/a.yaml'") == podsim.one("systems", system)
    assert podsim.one("systems 'my pods/a.yaml:8x8x8'")["chips"] == 512


def test_files_build_on_presets_and_on_each_other(podsim):
    podsim.write("ours/fast.yaml", "base: torus\nlink: {bandwidth: 200GB/s}\n")
    podsim.write("ours/far.yaml", "version: 1\nbase: fast.yaml\nlink.latency: 1ms\n")
    assert podsim.one(SEND, "ours/far.yaml:4")["time_s"] == pytest.approx(6e-3)


@pytest.mark.parametrize("settings, expected", [
    ("slice.axes=3", {"system": "torus:4x4x4"}),
    ("slice.axes=2 --set slice.shapes=2x32,4x16", {"system": "torus:4x16"}),
    ("slice.axes=2 --set slice.wrap_length=4", {"diameter": 14}),
    ("slice.axes=2 --set slice.cube_side=16 --set slice.shapes=8x8", {"diameter": 14}),
    ("cost.currency=EUR --set cost.exchange_rate=0.5", {"chip_hour": 0.5, "currency": "EUR"}),
    ("fabric=mesh", {"diameter": 63}),
    ("chip.hbm_capacity=1GiB --set name=ours", {"hbm_bytes": 2**30, "system": "ours:64"}),
])
def test_keys_change_the_system(podsim, settings, expected):
    assert expected.items() <= podsim.one("systems torus:64 --set", settings).items()


@pytest.mark.parametrize("arguments, parts", [
    ("torus:4x0", ["side of 0"]),
    ("torus:2x2x2x2x2x2x2", ["up to six sides"]),
    ("torus:4096x4096x2", ["limit of 16,777,216"]),
    ("torus:99999999999999999999999", ["limit"]),
    ("tpu-v5p:3x3x3", ["2x2x4", "multiples of 4"]),
    ("tpu-v5p:100", ["4x4x4", "4x4x8"]),
    ("tpu-v5e:4x4x4", ["8x8"]),
    ("tpu-v4:8192", ["4,096", "--slices"]),
    ("tpu-v4:4x4x4:twisted", ["k x k x 2k"]),
    ("tpu-v5e:8x16:twisted", ["cannot be twisted"]),
    ("torus:4x4x8:twisted --set slice.twists=no", ["cannot be twisted"]),
    ("torus:4x4x8:twist", [":twisted"]),
    ("v5p-7", ["cores"]),
    ("h100:4x4", ["h100:16"]),
    ("h100:8 --slices 2", ["h100:16"]),
    ("tpu-v1 --slices 2", ["nic.count"]),
    ("torus:4x4 --slices 2 --set node.chips=3", ["node.chips"]),
    ("tpu-v5", ["unknown system", "did you mean 'tpu-v5e'"]),
    ("'h100 64'", ["did you mean 'h100:64'"]),
    ("'64x H100'", ["did you mean 'h100:64'"]),
    ("h100x8", ["did you mean 'h100:8'"]),
    ("'TPU v5p 4x4x8'", ["did you mean 'tpu-v5p:4x4x8'"]),
    ("'h 100'", ["did you mean 'h100'"]),
    ("torus --set link.bandwith=1GB/s", ["did you mean 'link.bandwidth'"]),
    ("torus --set link.bandwidth=100", ["link.bandwidth", "unit"]),
    ("torus --set link.efficiency=0", ["out of range"]),
    ("torus --set link=1", ["section"]),
    ("h100 --set slice.axes=2", ["only a torus or a mesh"]),
    ("torus --set packet.buffer=1KiB", ["packet.buffer", "packet.size"]),
    ("--yaml", ["needs a system"]),
])
def test_impossible_systems_name_the_mend(podsim, arguments, parts):
    message = podsim.error("systems", arguments)
    assert all(part in message for part in parts), message


@pytest.mark.parametrize("text, part", [
    ("", "no keys"),
    ("version: 2\n", "a.yaml:1"),
    ("base: torus\nlink:\n  bandwith: 1GB/s\n", "a.yaml:3: unknown key 'link.bandwith'"),
    ("base: torus\nlink:\n  latency:\n", "a.yaml:3"),
    ("base: torus\nlink: {latency: [1us]}\n", "a.yaml:2"),
    ("link.latency: 1us\nlink: {latency: 2us}\n", "twice"),
    ("base: a.yaml\n", "circle"),
    ("base: tpu-v9\n", "a.yaml:1"),
    ("link.latency: 1us\n", "a.yaml:8"),
    ("base: torus\nslice.shapes: [big]\n", "'big'"),
])
def test_broken_files_name_the_line(podsim, text, part):
    podsim.write("a.yaml", text)
    assert part in podsim.error("systems a.yaml")


@pytest.mark.parametrize("settings, rate_Bps, latency_s", [
    ("nic.count=1", 100e9, 8e-6),
    ("pcie.bandwidth=10GB/s --set pcie.efficiency=50% --set pcie.latency=2us", 5e9, 12e-6),
    ("nic.bandwidth=10GB/s --set nic.efficiency=80% --set nic.latency=3us", 8e9, 12e-6),
    ("nic.bandwidth=10GB/s --set nic.count=3 --set network.latency=0", 30e9, 6e-6),
    ("network.oversubscription=8", 4 * 100e9 / 8, 8e-6),
    ("network.oversubscription=8 --set node.chips=2", 2 * 100e9 / 8, 8e-6),
])
def test_a_message_between_slices_takes_the_slowest_tier(podsim, settings, rate_Bps, latency_s):
    result = podsim.one(SEND, "torus:4 --slices 2 --to 5 --set", settings)
    assert result["time_s"] == pytest.approx(1e9 / rate_Bps + latency_s, rel=1e-6)


def test_hosts_serve_blocks_of_chips(podsim):
    podsim.run("collective all-reduce --system tpu-v5p:4x4x4 --slices 2 --size 64MiB")
    chips = podsim.query("SELECT dst FROM link_stats WHERE src = 'host0' AND dst LIKE 'chip%'")
    assert sorted(chips) == [("chip0",), ("chip1",), ("chip4",), ("chip5",)]
    # Four chips each send half of their 1/64 of the buffer, in each half of the all-reduce.
    assert podsim.query("SELECT DISTINCT bytes FROM link_stats WHERE kind = 'nic'") == [(4 << 20,)]


def test_link_and_software_costs_add_up(podsim):
    costs = ("--set link.efficiency=80% --set collectives.launch=7us --set collectives.step=2us")
    assert podsim.one(SEND, "torus:4", costs)["time_s"] == pytest.approx(12.5e-3 + 10e-6)


def test_memory_bounds_reductions(podsim):
    result = podsim.one("collective reduce-scatter --system torus:4 --size 4GB --algorithm torus",
                        "--no-db --set collectives.reduce_traffic=3 --set chip.hbm_bandwidth=90GB/s")
    assert result["time_s"] == pytest.approx(3e9 * 3 / 90e9, rel=1e-3)


def test_a_chip_adds_no_faster_than_it_can(podsim):
    result = podsim.one("collective reduce-scatter --system torus:8x8 --size 64GB --no-db",
                        "--set collectives.add_bandwidth=100GB/s")
    assert result["time_s"] == pytest.approx(63e9 / 100e9, rel=1e-3)


def test_a_dead_cable_is_routed_round(podsim):
    result = podsim.one("collective send-recv --system torus:8 --size 1GB --fault chip1-chip0=down")
    assert result["time_s"] == pytest.approx(10e-3 + 7e-6)
    assert result["link_bytes"] == 7e9
    assert podsim.query("SELECT src, dst, bytes FROM link_stats WHERE bandwidth_Bps = 0 ORDER BY 1"
                        ) == [("chip0", "chip1", 0), ("chip1", "chip0", 0)]


def test_the_worse_of_two_faults_holds_both_ways(podsim):
    faults = "--fault chip0-chip1=25% --fault chip1-chip0=50%"
    for ends in "--from 0 --to 1", "--from 1 --to 0":
        assert podsim.one(SEND, "torus:8", faults, ends)["time_s"] == pytest.approx(40e-3 + 1e-6)


def test_a_bundle_shares_traffic_by_what_its_cables_have_left(podsim):
    result = podsim.one("collective send-recv --system torus:1 --slices 2 --size 3GB",
                        "--set nic.count=3 --set nic.bandwidth=10GB/s",
                        "--fault nic0-leaf0=down --fault nic1-leaf0=50%")
    assert result["time_s"] == pytest.approx(3e9 / 15e9 + 8e-6)
    assert podsim.query("SELECT bytes FROM link_stats WHERE dst = 'leaf0' AND kind = 'nic'"
                        " ORDER BY src") == [(0,), (10**9,), (2 * 10**9,)]


def test_random_faults_and_jitter_follow_the_seed(podsim):
    for seed in 1, 1, 2:
        podsim.run("collective send-recv --system torus:4x4x4 --size 1MB --jitter 10%",
                   "--fault random-links=8 --seed", seed)
    first, again, other = (
        [row[0] for row in podsim.query(
            "SELECT bandwidth_Bps FROM link_stats WHERE run_id = ? ORDER BY link_id", run)]
        for run in (1, 2, 3))
    assert first == again != other
    assert first.count(0) == other.count(0) == 16
    slowdowns = [100e9 / bandwidth - 1 for bandwidth in first if bandwidth]
    assert 0 <= min(slowdowns) < 0.01 and 0.09 < max(slowdowns) <= 0.1


@pytest.mark.parametrize("system, cut_off", [
    ("torus:8 --fault chip7-chip0=down --fault chip1-chip2=down", "2 chips are cut off from the "
                                                                  "rest: chip0, chip1\n"),
    ("switch:4 --fault chip2-switch0=down", ": chip2\n"),
    ("torus:20 --slices 3 --fault leaf1-spine0=down", "chip35 and 4 more"),
])
def test_a_partition_names_the_chips_cut_off(podsim, system, cut_off):
    assert cut_off in podsim.error(SEND, system, code=1)


@pytest.mark.parametrize("fault, part", [
    ("chip0-chip2=down", "chip0 has cables to chip1, chip7"),
    ("chip0-chip8=down", "chip0 to chip7"),
    ("leaf0=down", "no 'leaf0'"),
    ("chip0-chip1=150%", "100%"),
    ("chip0-chip1", "chip0-chip1=50%"),
    ("chip3=down", "chip3=80%"),
    ("random-links=9", "only 8 cables"),
    ("random-link=1", "random-links"),
])
def test_impossible_faults_name_the_mend(podsim, fault, part):
    assert part in podsim.error(SEND, "torus:8 --fault", fault)


def test_the_reference_lists_every_key(podsim):
    keys = set()
    for system in "tpu-v5p", "h100":
        sections = []
        text = podsim.run("systems --yaml", system).stdout
        for indent, name, rest in re.findall(r"^( *)(?:# )?(\w+):(.*)", text, re.M):
            sections[len(indent) // 2:] = [name]
            if rest:
                keys.add(".".join(sections))
    listed = re.findall(r"^\| `([\w.]+)` \|.*\|.*\|.*\|$", (ROOT / "docs/system-keys.md").read_text(), re.M)
    assert set(listed) == keys - {"version"}, "docs/system-keys.md needs one row for each system key"

"""Dragonflies, planes, graphs and imported networks."""

import pytest

import network_files as files
from harness import ROOT, sample


def imported(podsim, preset, content, options=""):
    podsim.write("network.txt", content)
    return podsim.write("imported.yaml", podsim.run(f"systems {preset} --import network.txt --yaml", options).stdout)


def time_s(podsim, command, system):
    return podsim.one(command, "--no-db --system", system)["time_s"]


@pytest.mark.parametrize("pattern, routing, bound", [
    # The share of a link at which the global links are full, for p = 2, a = 4 and g = 9.
    ("uniform", "minimal", 1), ("uniform", "valiant", 9 / 16), ("uniform", "ugal", 1),
    ("group-shift", "minimal", 1 / 8), ("group-shift", "valiant", 7 / 16), ("group-shift", "ugal", 9 / 16)])
def test_a_dragonfly_saturates_as_its_global_links_do(podsim, pattern, routing, bound):
    result = podsim.one("traffic", pattern, "--system dragonfly:2x4x9 --load 1 --no-db --routing", routing)
    assert 0.8 * bound <= result["accepted"] <= 1.03 * bound


def test_a_dragonfly_has_the_parts_of_frontier(podsim):
    """74 groups of 32 routers with 16 NICs each, and 4 cables between two groups."""
    result = podsim.one("systems mi300x:37888 --set node.chips=4 --set nic.count=4 --set nic.bandwidth=200Gb/s",
                        "--set network.topology=dragonfly --set network.group_cables=4")
    global_cables = 74 * 73 // 2 * 4
    assert result["switches"] == 74 * 32
    assert result["network_cables"] == 37888 + 74 * 32 * 31 // 2 + global_cables
    assert result["transceivers"] == 2 * global_cables
    assert result["bisection_Bps"] == pytest.approx(37 * 37 * 4 * 25e9)


@pytest.mark.parametrize("options, switches, tiers", [
    ("", 512 + 512 + 256, 3), ("--set network.planes=8", 8 * (64 + 32), 2),
    ("--set network.topology=rail-only", 8 * (64 + 32), 2)])
def test_eight_planes_save_a_tier_of_switches(podsim, options, switches, tiers):
    result = podsim.one("systems h100:16384", options)
    assert (result["switches"], result["network_cables"]) == (switches, tiers * 16384)


def test_without_a_spine_data_changes_rails_within_its_node(podsim):
    podsim.run("collective send-recv --to 11 --size 1MiB --system h100:16 --set network.topology=rail-only")
    used = podsim.query("SELECT DISTINCT src FROM link_stats WHERE bytes > 0 AND kind = 'nic'")
    assert sorted(used) == [("leaf3",), ("nic3",)]
    assert "16 or 24 GPUs" in podsim.error("systems h100:20 --set network.topology=rail-only")


@pytest.mark.parametrize("as_graph", [False, True])
def test_ecmp_fills_uplinks_as_balls_fall_into_bins(podsim, as_graph):
    """Each of 64 leaves sends 8 flows over its 8 uplinks."""
    system = ("h100:512 --set node.chips=1 --set nic.count=1 --set network.switch_ports=16" if not as_graph else
              imported(podsim, "h100", files.simai(files.rail_fat_tree(512, rails=1, down=8, uplinks=8), 1)))
    podsim.run("traffic bit-complement --load 0.1 --warmup 0s --duration 20us --set network.multipath=ecmp --system",
               system)
    loads = podsim.query("SELECT bytes FROM link_stats WHERE src LIKE 'leaf%' AND dst LIKE 'spine%'")
    assert len(loads) == 512
    assert sum(load > 0 for load, in loads) / 512 == pytest.approx(1 - (1 - 1 / 8)**8, abs=0.05)


QUESTIONS = [*(f"collective {op} --size {size}" for op in ("all-reduce", "all-to-all") for size in ("64KiB", "1GiB")),
             "collective all-gather --size 64MiB", "train --model gpt2 --batch 768 --tp 2 --pp 2"]


@pytest.mark.parametrize("built_in, content", [
    ("torus:4x2x6", files.torus([4, 2, 6])),
    ("mesh:4x4", files.torus([4, 4], wraps=False)),
    ("switch:16", files.ns3(16, 1, [(chip, 16, "100GB/s", "1us") for chip in range(16)])),
    ("h100:512", files.simai(files.rail_fat_tree(64))),
    ("h100:64", "81 17 192\n" + files.simai(files.rail_fat_tree(8, uplinks=8)).split("\n", 1)[1]),
    ("h100:512 --set network.oversubscription=4", files.ibnetdiscover(files.rail_fat_tree(64, uplinks=8))),
    ("h100:256 --set network.switch_ports=16", files.ibnetdiscover(files.rail_fat_tree(32, down=8, uplinks=8), short=True)),
    ("h100:64 --set network.rails=1", "SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[5-8]\nSwitchName=s Switches=a,b"),
], ids=range(8))
def test_a_network_written_out_is_as_fast_as_the_built_in_one(podsim, built_in, content):
    system = imported(podsim, built_in.split(":")[0], content)
    figures = ["chips", "links", "diameter", "bisection_Bps"]
    ours, theirs = podsim.one("systems", system), podsim.one("systems", built_in)
    assert [ours[key] for key in figures] == pytest.approx([theirs[key] for key in figures])
    for question in QUESTIONS:
        assert time_s(podsim, question, system) == pytest.approx(time_s(podsim, question, built_in), rel=0.03), question


@pytest.mark.parametrize("axes, seconds", [
    # A quarter goes to each peer of a full mesh at once; then axis by axis, with 1/4 and 1/16 left.
    ("y", 2 / 4 / 50), ("x,y,z", 2 * (3 / 4 / 200 + 1 / 16 / 50 + 1 / 32 / 25))])
def test_auto_suits_a_product_of_rings_meshes_and_switches(podsim, axes, seconds):
    system = imported(podsim, "torus", "topology: [Ring, FullyConnected, Switch]\nnpus_count: [4, 4, 2]\n"
                                       "bandwidth: [100, 50, 25]\nlatency: [0, 0, 0]")
    assert time_s(podsim, f"collective all-reduce --size 1GiB --axes {axes}", system) == pytest.approx(seconds, rel=0.01)


def test_a_missing_uplink_costs_its_share_and_no_more(podsim):
    cables = files.rail_fat_tree(16, rails=1, down=4, uplinks=4)
    whole = time_s(podsim, "collective all-to-all --size 1GiB", imported(podsim, "torus", files.ibnetdiscover(cables, 1)))
    cut = time_s(podsim, "collective all-to-all --size 1GiB", imported(podsim, "torus", files.ibnetdiscover(cables[:-2], 1)))
    # A chip has 15 pieces for its own cable. With the cut, four chips share two for 12 each.
    assert whole == pytest.approx(2**30 * 15 / 16 / 50e9, rel=0.03)
    assert cut == pytest.approx(4 * 2**30 * 12 / 16 / (2 * 50e9), rel=0.03)


def test_a_slow_nic_keeps_its_own_rate(podsim):
    text = files.simai(files.rail_fat_tree(2, rails=2), 2).replace("\n3 7 400Gbps", "\n3 7 100Gbps")
    system = imported(podsim, "h100", text, "--set nic.efficiency=50%")
    assert time_s(podsim, "collective send-recv --to 3 --size 1GiB", system) == pytest.approx(2**30 / 12.5e9 / 0.5, rel=0.02)


def test_rails_that_nothing_joins_import_as_rail_only(podsim):
    cables = [cable for cable in files.rail_fat_tree(4) if cable[0][0] == "nic"]
    system, question = imported(podsim, "h100", files.simai(cables)), "collective all-to-all --size 64MiB"
    assert time_s(podsim, question, system) == pytest.approx(
        time_s(podsim, question, "h100:32 --set network.topology=rail-only"), rel=0.001)


def test_a_part_of_a_graph_is_a_machine_too(podsim):
    system = imported(podsim, "h100", files.simai(files.rail_fat_tree(32, down=8, uplinks=8)))
    question = "collective all-reduce --size 64MiB"
    for chips in 8, 20, 128:
        assert time_s(podsim, question, f"{system}:{chips}") == pytest.approx(
            time_s(podsim, question, f"h100:{chips} --set network.switch_ports=16"), rel=0.03)
    assert "has 256 chips, not 512" in podsim.error("systems", f"{system}:512")


@pytest.mark.parametrize("name, preset, chips, switches, assumed", [
    ("hgx_h100_32gpu.yml", "h100", 32, 4, "2^30"), ("tpu_v3_32_2dtorus.yml", "tpu-v3", 32, 0, "2^30"),
    ("Spectrum-X_128g_8gps_400Gbps_A100", "a100", 128, 72, "PCIe"),
    ("topology-tree.conf", "h100", 16 * 8, 6, "no rates"), ("topology-block.conf", "h100", 72 * 8, 5, "no rates"),
    ("topology-block.conf", "gb200-nvl72", 4 * 72, 5, "NVLink domain"),
    ("ibnetdiscover-cut.out", "h100", (156 - 17) * 8, 17, "20 of its adapters carry no host name")])
def test_published_files_import_and_print_as_files_that_need_no_size(podsim, name, preset, chips, switches, assumed):
    done = podsim.run("systems", preset, "--yaml --import", sample(f"networks/{name}"))
    assert assumed in " ".join(done.stderr.split()) and "fabric: graph" in done.stdout
    path = podsim.write("imported.yaml", done.stdout)
    result = podsim.one("systems", path)
    assert (result["chips"], result["switches"]) == (chips, switches)
    assert time_s(podsim, "collective all-reduce --size 1MiB", path) > 0


@pytest.mark.parametrize("preset, conf, other", [
    ("h100", "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-5]\nSwitchName=top Switches=a,b", other)
    for other in ("SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
                  "SwitchName=b Level=0 LinkSpeed=1 Nodes=n[3-5]\n"
                  "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-5] Switches=a,b",
                  "---\n- topology: flat\n  cluster_default: true\n  flat: true\n- topology: t\n  tree:\n    switches:\n"
                  "    - {switch: a, nodes: 'n[1-2]'}\n    - {switch: b, nodes: 'n[3-5]'}\n    - {switch: top, children: [a, b]}")
] + [
    ("gb200-nvl72", "BlockName=a Nodes=n[1-18]\nBlockName=b Nodes=n[19-36]",
     "BlockName=a BlockIndex=0 Nodes=n[1-18] BlockSize=18\nBlockName=b BlockIndex=1 Nodes=n[19-36] BlockSize=18\n"
     "AggregatedBlock=a,b BlockIndex=2 Nodes=n[1-36] BlockSize=36")])
def test_slurm_says_one_topology_in_three_ways(podsim, preset, conf, other):
    figures = [podsim.one("systems", imported(podsim, preset, text)) for text in (conf, other)]
    assert len({(each["chips"], each["links"], each["bisection_Bps"]) for each in figures}) == 1


def test_a_spare_block_does_not_shrink_every_rack(podsim):
    racks = "".join(f"BlockName=r{i} Nodes=r{i}n[1-{hosts}]\n" for i, hosts in enumerate((18, 2, 17, 18)))
    assert podsim.one("systems", imported(podsim, "gb200-nvl72", racks))["chips"] == 3 * 17 * 4


def test_the_nics_of_one_chip_share_a_rail(podsim):
    rails = "".join(f"SwitchName=l{i} Nodes=n[1-4]\n" for i in range(8)) + "SwitchName=s Switches=l[0-7]"
    assert podsim.one("systems", imported(podsim, "gaudi3", rails))["bisection_Bps"] == 2 * 24 * 25e9


def test_slurm_lists_expand_and_hosts_go_by_their_leaf(podsim):
    text = 'switchname=top SWITCHES=s[0-1] # both\nSwitchName=s0 Nodes=r[1-2]n[08-09],\\\nx9\nSwitchName = s1 nodes="x10,a"\n'
    lines = imported(podsim, "torus", text).read_text().splitlines()
    hosts = [line.split("# ")[1] for line in lines if line.startswith("    - chip")]
    assert hosts == ["a", "x10", "r1n08", "r1n09", "r2n08", "r2n09", "x9"]


IB = files.ibnetdiscover(files.rail_fat_tree(2, rails=1, uplinks=1), 1, short=True).splitlines()
LONG_IB = files.ibnetdiscover(files.rail_fat_tree(2, rails=1, uplinks=1), 1)


@pytest.mark.parametrize("content, line, cause", [
    ("4 0 2\n0 1 1Gbps 1us 0\n2 3 1Gbps 1us 0\n", 3, "disconnected: chip2 has no path to chip0"),
    ("2 0 1\n\n0 7 1Gbps 1us 0\n", 3, "unknown node 7"),
    ("2 0 2\n0 1 1Gbps 1us 0\n", 2, "the file ends"),
    ("2 0 1\n0 1 1Gbps 1us 0\n0 1 1Gbps 1us 0\n", 3, "past the 1"),
    ("2 0 1\n0 1 100 1us 0\n", 2, "100"),
    ("topology: [Ring]\nnpus_count: [4]\nbandwidth: [1]\nlatency: [tbd]\n", 4, "tbd"),
    ("topology: [Ring, Ring]\nnpus_count: [4]\nbandwidth: [1]\nlatency: [1]\n", 2, "one for each dimension"),
    ("SwitchName=a Nodes=n1\nSwitchName=b Switches=a,c\n", 2, "unknown switch 'c'"),
    ("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n3\n", 2, "disconnected: nic16 (n3)"),
    ("SwitchName=a Nodes=n1 Switches=a\n", 1, "under itself"),
    ("SwitchName=a Nodes=n[3-1]\n", 1, "rising ranges"),
    ("\n".join(IB[1:]), None, "listed from one end only"),
    (LONG_IB[:LONG_IB.rindex("vendid")], None, "unknown node"),
], ids=range(13))
def test_a_bad_file_gets_its_line_and_the_cause(podsim, content, line, cause):
    podsim.write("network.txt", content)
    message = " ".join(podsim.error("systems h100 --import network.txt").split())
    assert f"network.txt:{line or ''}" in message and cause in message


@pytest.mark.parametrize("graph, line, cause", [
    ("chips: 2\n  links:\n  - chip0 leaf0", 5, "unknown device 'leaf0'"),
    ("chips: 3\n  links:\n  - chip0 chip1", 2, "disconnected: chip2 has no cable"),
    ("chips: 2\n  links:\n  - chip0 chip1 400", 5, "cannot read '400'"),
    ("chips: 2\n  switches: {leaf0: 1}", 4, "small letters"),
    ("nodes: 2\n  switches: {leaf: 1}\n  links:\n  - nic0 leaf0", 2, "nic1 has no cable"),
    ("nodes: 2\n  switches: {leaf: 1}\n  links:\n  - nic16 leaf0", 6, "unknown device 'nic16'")], ids=range(6))
def test_a_bad_graph_gets_its_line_and_the_cause(podsim, graph, line, cause):
    podsim.write("graph.yaml", f"base: h100\ngraph:\n  {graph}\n")
    message = " ".join(podsim.error("systems graph.yaml").split())
    assert f"graph.yaml:{line}" in message and cause in message


def test_a_sweep_runs_again_when_the_graph_under_its_system_changes(podsim):
    graph = (ROOT / "examples/graph.yaml").read_text()
    podsim.write("system.yaml", "base: graph.yaml\n")
    podsim.write("sweep.yaml", "command: collective\nop: all-to-all\nsystem: system.yaml\nsize: [1GiB]\n")
    times = []
    for rate in "50GB/s", "1GB/s":
        podsim.write("graph.yaml", graph.replace("50GB/s", rate))
        times.append(podsim.one("sweep sweep.yaml")["time_s"])
    assert times[1] > times[0]

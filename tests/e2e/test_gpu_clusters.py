"""GPU clusters as users see them: cables, the network's keys, NCCL's costs, and accuracy."""

import csv
import json
import statistics

import pytest

from harness import ROOT

GPU_PRESETS = ["dgx1-v100", "a100", "a100-40gb", "a100-pcie", "h100", "h100-pcie", "h100-nvl",
               "h200", "b200", "gb200-nvl72", "l40s", "mi300x"]


def time_of(podsim, op, system, size, *more):
    return podsim.one(f"collective {op} --system {system} --size {size} --no-db", *more)["time_s"]


def spans_nodes(row):
    preset, size = row["system"].split(":")
    node = 4 if "node.chips=4" in row["set"] else 72 if preset == "gb200-nvl72" else 8
    return not preset.startswith("tpu") and int(size) > node


def test_collectives_stay_close_to_the_measurements(podsim):
    table = ROOT / "measurements/collectives.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    results = podsim.json(f"validate {table} --rows")
    assert len(results) == len(rows)

    def errors(large, chosen):
        """The median and the 90th percentile."""
        found = [abs(result["predicted"] / float(row["measured_time_s"]) - 1)
                 for row, result in zip(rows, results)
                 if (int(row["size"]) > 16e6) == large and chosen(row)]
        return statistics.median(found), statistics.quantiles(found, n=10)[-1]

    # The sources that release 1.0 was held to.
    later = ("alcf-polaris-large", "smol-playbook-efa", "coreweave-20-racks", "hisohara-amd-nodes")
    median, p90 = errors(True, lambda row: row["source"] not in later)
    assert median <= 0.025 and p90 <= 0.13
    assert errors(True, lambda row: row["system"].startswith("tpu"))[0] <= 0.02
    assert errors(False, lambda row: True)[0] <= 0.08
    median, p90 = errors(True, spans_nodes)
    assert median <= 0.08 and p90 <= 0.3
    assert errors(False, spans_nodes)[0] <= 0.2


def test_switch_planes_share_bytes_as_they_do_links(podsim):
    podsim.run("collective all-gather --system h100:8 --size 144MB")
    planes = podsim.query("SELECT dst, SUM(bytes) FROM link_stats WHERE src = 'chip0' GROUP BY dst")
    assert planes == [(f"nvswitch{i}", 7_000_000 * links) for i, links in enumerate([5, 4, 4, 5])]


def test_each_nic_carries_one_ring(podsim):
    podsim.run("collective all-reduce --system h100:64 --size 64MB --algorithm ring")
    nics = podsim.query("SELECT bytes FROM link_stats WHERE src LIKE 'nic%' AND dst LIKE 'leaf%'")
    assert nics == [(2 * 63 * 1_000_000 // 8,)] * 64


@pytest.mark.parametrize("preset", GPU_PRESETS)
def test_no_switch_or_nic_gains_or_loses_a_byte(podsim, preset):
    chips = 144 if preset == "gb200-nvl72" else 20
    podsim.run(f"collective all-to-all --system {preset}:{chips} --size {chips * 18}MB --verify")
    surplus = podsim.query("""SELECT node, SUM(bytes) FROM (
        SELECT src AS node, -bytes AS bytes FROM link_stats UNION ALL
        SELECT dst, bytes FROM link_stats) GROUP BY node HAVING ABS(SUM(bytes)) > 100""")
    assert surplus == []


@pytest.mark.parametrize("arguments", [
    "all-reduce --system h100:44 --set network.switch_ports=4 --jitter 5%",
    "all-to-all --system mi300x:32 --set network.multipath=ecmp",
])
def test_ranks_agree(podsim, arguments):
    command = f"collective {arguments} --size 16MiB --no-db"
    assert podsim.one(command)["digest"] == podsim.one(command, ranks=3)["digest"]


def test_oversubscription_slows_what_crosses_it(podsim):
    """Of 64 GPUs in units and pods of 16, each sends 56 pieces out and 48 through the core."""
    tree = "--set network.switch_ports=4 --set network.rails=8 --set nic.efficiency=100%"
    tree += " --set nccl.all_to_all_efficiency=100% --set network.congestion=0"
    piece_s = 1e9 / 50e9
    assert time_of(podsim, "all-to-all", "h100:64", "64GB", tree) == pytest.approx(
        56 * piece_s, rel=0.02)
    assert time_of(podsim, "all-to-all", "h100:64", "64GB", tree,
                   "--set network.oversubscription=4") == pytest.approx(4 * 48 * piece_s, rel=0.02)
    assert time_of(podsim, "all-to-all", "h100:64", "64GB", tree,
                   "--set network.core_oversubscription=8") == pytest.approx(8 * 48 * piece_s,
                                                                            rel=0.02)


def test_uplinks_bound_a_collective_by_the_nics_rate_though_pcie_is_slower(podsim):
    """Eight GPUs share a NIC of 25 GB/s, and a third of that leads out of its leaf."""
    result = podsim.one("collective all-reduce --system a100-pcie:64 --size 1GB --axes leaf --no-db",
                        "--set nic.count=1 --set nic.bandwidth=200Gb/s --set nic.efficiency=100%",
                        "--set network.switch_ports=8 --set network.oversubscription=3")
    assert result["bound_s"] == pytest.approx(1e9 / (25e9 / 8 / 3))
    assert result["bound_s"] <= result["time_s"]


def test_ecmp_collides_by_its_seed(podsim):
    shift = ("all-gather", "h100:512", "4GiB", "--axes leaf")
    hashed = [time_of(podsim, *shift, f"--set network.multipath=ecmp --seed {seed}")
              for seed in (1, 1, 2, 3)]
    assert hashed[0] == hashed[1] and len(set(hashed)) > 1
    assert min(hashed) > 1.9 * time_of(podsim, *shift)


# Round figures in place of the fitted ones.
ROUND = " ".join(f"--set {setting}" for setting in (
    "collectives.step=0.4us", "nccl.fill=24us", "nccl.nvls_latency=42us", "nccl.network_step=2us",
    "nccl.nvls_efficiency=85%", "nccl.nvls_tree_efficiency=93%", "nccl.network_efficiency=90%",
    "nic.efficiency=92%"))


@pytest.mark.parametrize("system, op, size, override, ratio", [
    ("h100:8", "all-gather", "64GB", "link.bandwidth=50GB/s", 0.5),
    ("h100:8", "all-gather", "64GB", "node.links=[9]", 2),
    ("h100:8", "all-reduce", "64GB", "nccl.nvls_efficiency=100%", 0.85),
    ("h100:16", "all-reduce", "64GB", "nccl.nvls_tree_efficiency=100%", 0.93),
    ("h100:16", "all-gather", "64GB", "nccl.network_efficiency=45%", 2),
    ("h100:16", "send-recv --to 8", "64GB", "nic.bandwidth=800Gb/s", 0.5),
    ("h100:16", "send-recv --to 8", "64GB", "nic.count=16", 0.5),
    ("h100:16", "all-to-all", "64GB", "pcie.bandwidth=28.75GB/s", 2),
    ("l40s:4", "all-gather", "64GB", "pcie.cpu_efficiency=29.75%", 2),
    ("l40s:8", "all-gather", "64GB", "pcie.socket_bandwidth=8GB/s", 2),
    ("l40s:8", "all-gather", "64GB", "pcie.sockets=[8]", 16 / (31.5 * 0.595)),
])
def test_a_key_scales_the_time(podsim, system, op, size, override, ratio):
    changed = time_of(podsim, op, system, size, ROUND, f"--set {override}")
    assert changed == pytest.approx(ratio * time_of(podsim, op, system, size, ROUND), rel=0.02)


@pytest.mark.parametrize("system, op, size, override, more_s", [
    ("h100:8", "all-reduce", "8", "collectives.step=1.4us", 14 * 1e-6),
    ("h100:16", "send-recv --to 8", "16", "nccl.network_step=3us", 3.2 * 1e-6),
    ("h100:8", "all-reduce", "1GiB", "nccl.nvls_latency=52us", 10e-6),
    ("h100:2", "all-gather", "7.353GB", "nccl.fill=96us", (24e-6 * 0.01) ** 0.5),
])
def test_a_delay_adds_to_the_time(podsim, system, op, size, override, more_s):
    changed = time_of(podsim, op, system, size, ROUND, f"--set {override}")
    assert changed - time_of(podsim, op, system, size, ROUND) == pytest.approx(more_s, rel=0.01)


def test_the_longest_delay_of_a_message_is_not_cut_short(podsim):
    half, whole = (time_of(podsim, "send-recv", "h100:2", "8", f"--set collectives.step={step}")
                   for step in ("250us", "500us"))
    assert whole == pytest.approx(2 * half, rel=0.01)
    assert "500 us" in podsim.error("systems h100:2 --set collectives.step=1ms")


def test_pcie_holds_a_faster_nic_back_unless_it_grows_too(podsim):
    send = ("send-recv", "h100:16", "50.4GB", "--to 8 --set nic.bandwidth=800Gb/s")
    assert time_of(podsim, *send, "--set pcie.sized_for=800Gb/s") == pytest.approx(1, rel=0.001)


def test_traffic_goes_round_a_dead_nic(podsim):
    podsim.run("collective all-reduce --system h100:16 --size 1GiB --fault nic0-leaf0=down")
    assert podsim.query("SELECT bytes FROM link_stats WHERE src = 'nic0' AND dst = 'leaf0'") == [(0,)]


@pytest.mark.parametrize("arguments, words", [
    ("all-reduce --system a100:8 --algorithm nvls", "NVSwitches that can reduce"),
    ("all-gather --system h100:16 --algorithm nvls", "only all-reduce; use auto, direct, ring"),
    ("all-reduce --system h100:12 --algorithm hierarchical", "the same GPUs of every node"),
    ("all-to-all --system h100:8 --algorithm ring", "use auto, direct"),
    ("all-reduce --system h100:16 --set nic.count=3", "a divisor of node.chips"),
    ("all-reduce --system h100:16 --set nic.count=0", "give each node a NIC"),
    ("all-reduce --system h100:16 --set network.rails=3", "a divisor of 8"),
    ("all-reduce --system h100:8 --set node.wiring=mesh", "one positive number"),
    ("all-reduce --system h100-nvl:8 --set node.links=0,1,2,0", "symmetric"),
    ("all-reduce --system h100-nvl:8 --set node.links=0,1,1", "square"),
    ("all-reduce --system h100:2048 --set node.chips=2048", "at most 1024"),
])
def test_what_cannot_be_is_refused(podsim, arguments, words):
    assert words in podsim.error(f"collective {arguments} --size 1MiB")


@pytest.mark.parametrize("system, setting, idle", [
    ("h100:8", "nic.bandwidth=1GB/s", True),
    ("h100:16", "nic.bandwidth=1GB/s", False),
    ("h100:16", "network.oversubscription=64", True),
    ("h100:16 --set network.pxn=false", "network.oversubscription=64", False),
    ("h100:32 --set network.switch_ports=4", "network.oversubscription=64", False),
    ("h100:16", "network.multipath=ecmp", True),
    ("h100:16", "network.core_oversubscription=64", True),
    ("mi300x:16", "network.oversubscription=64", False),
    ("l40s:4", "link.bandwidth=1GB/s", True),
    ("h100-nvl:4", "link.bandwidth=1GB/s", False),
    ("tpu-v5p:2x2x1", "nic.bandwidth=1GB/s", True),
    ("tpu-v5p:2x2x1 --slices 2", "nic.bandwidth=1GB/s", False),
])
def test_a_setting_moves_the_time_or_is_warned_of(podsim, system, setting, idle):
    command = f"collective all-to-all --system {system} --size 64MB --no-db --json"
    changed = podsim.run(command, "--set", setting)
    before_ps, after_ps = (json.loads(run.stdout)["time_ps"]
                           for run in (podsim.run(command), changed))
    assert (before_ps == after_ps) == idle
    assert (f"--set {setting.split('=')[0]} changes nothing" in changed.stderr) == idle


def test_a_smaller_node_that_keeps_its_nics_is_warned_of(podsim):
    command = "collective send-recv --system gb200-nvl72:72 --size 1MB --no-db --set node.chips=36"
    assert "2 NICs for each GPU" in podsim.run(command).stderr
    assert podsim.run(command, "--set nic.count=36").stderr == ""


@pytest.mark.parametrize("gpus", [16, 32])
def test_experts_across_nodes_fold_to_one_gpu(podsim, gpus):
    command = f"train --model deepseek-v3 --system h100:{gpus} --ep {gpus} --seq-len 512 --no-db"
    folded, whole = podsim.one(command), podsim.one(command, "--fold off")
    assert folded["digest"] == whole["digest"]
    assert folded["engine"]["hops"] * gpus == whole["engine"]["hops"]

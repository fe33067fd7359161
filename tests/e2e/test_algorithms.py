"""Collectives load the links of their real algorithms; PAT, SHARP, MSCCL files and network kinds."""

import pytest
from pytest import approx

from harness import ROOT, sample

RING = (ROOT / "examples/ring.xml").read_text()


def time_of(podsim, *words):
    return podsim.one("collective", *words, "--no-db")["time_s"]


def bytes_on(podsim, source, target):
    return [row[0] for row in podsim.query(
        f"SELECT SUM(bytes) FROM link_stats WHERE src LIKE '{source}%' AND dst LIKE '{target}%' "
        "AND run_id = (SELECT MAX(id) FROM runs) GROUP BY src")]


def test_ecmp_costs_the_rings_of_a_step_nothing(podsim):
    step = "train --model llama3-8b --seq-len 2048 --system h100:512 --fsdp 512 --no-db --network flow"
    assert podsim.one(step, "--set network.multipath=ecmp")["time_s"] == approx(
        podsim.one(step)["time_s"], rel=0.01)


def test_oversubscription_costs_a_large_all_reduce_next_to_nothing(podsim):
    """A leaf keeps 4 of its 32 uplinks. A ring needs one of them, and two trees three."""
    line = "all-reduce --system h100:8192 --size 8GiB --network flow"
    assert time_of(podsim, line, "--set network.oversubscription=8") == approx(
        time_of(podsim, line), rel=0.03)


@pytest.mark.parametrize("system", ["h100:32", "mi300x:16"])
def test_faster_nics_never_slow_a_broadcast(podsim, system):
    times = [[run["time_s"] for run in podsim.json(
        f"collective broadcast --system {system} --size 64KiB,4MiB,256MiB --no-db",
        f"--set nic.bandwidth={gbps}Gb/s")] for gbps in (200, 400, 800, 3200)]
    for slower, faster in zip(times, times[1:]):
        assert all(after <= before * 1.005 for before, after in zip(slower, faster))


@pytest.mark.parametrize("system", ["mi300x:32", "h100:32 --set network.pxn=false", "h100:32"])
def test_rings_keep_to_their_rails(podsim, system):
    podsim.run(f"collective all-gather --system {system} --size 32MB --algorithm ring --verify")
    assert bytes_on(podsim, "nic", "leaf") == [31 * 1_000_000 // 8] * 32
    assert not any(bytes_on(podsim, "leaf", "spine"))


@pytest.mark.parametrize("op", ["all-gather", "reduce-scatter"])
@pytest.mark.parametrize("chips", [2, 3, 7, 16, 21])
def test_pat_takes_log_n_steps_and_sends_each_piece_once(podsim, op, chips):
    result = podsim.one(f"collective {op} --system switch:{chips} --size {chips}MB --algorithm pat --verify")
    assert result["time_s"] == approx((chips - 1).bit_length() * 2e-6 + (chips - 1) * 1e6 / 100e9, rel=1e-4)


def test_auto_takes_pat_only_with_one_gpu_a_node_and_small_sizes(podsim):
    small, large = podsim.json("collective all-gather --system h100:256 --axes node --size 4MiB,8GiB --no-db")
    assert (small["algorithm"], large["algorithm"]) == ("pat", "ring")
    assert podsim.one("collective all-gather --system h100:256 --size 4MiB --no-db")["algorithm"] == "ring"


def test_auto_takes_nvls_for_a_small_all_gather_in_a_rack(podsim):
    runs = podsim.json("collective all-gather --system gb200-nvl72:72 --size 16MiB,16GiB --no-db")
    assert [run["algorithm"] for run in runs] == ["nvls", "ring"]


@pytest.mark.parametrize("preset", ["h100", "a100"])
def test_sharp_sends_a_share_once_over_every_link_of_the_switches_tree(podsim, preset):
    """Twelve nodes under three units of eight leaves."""
    podsim.run(f"collective all-reduce --system {preset}:96 --size 96MB --algorithm sharp --verify",
               "--set network.sharp=true --set network.switch_ports=8")
    assert bytes_on(podsim, "nic", "leaf") == [12_000_000] * 96
    assert bytes_on(podsim, "leaf", "spine") == approx([12_000_000] * 24, rel=1e-5)


def test_sharp_reaches_95_percent_of_the_link_and_waits_for_the_slowest(podsim):
    line = "all-reduce --system h100:128 --axes node --size 5GB --set network.sharp=true"
    assert podsim.one("collective", line, "--no-db")["algorithm"] == "sharp"
    assert time_of(podsim, line) == approx(5e9 / (0.95 * 50e9), rel=0.01)
    podsim.run("collective", line, "--fault nic0-leaf0=50%")
    finishes = podsim.query("SELECT MIN(finish_s) FROM chip_stats WHERE chip % 8 = 0")
    assert finishes[0][0] > 5e9 / 25e9
    assert "network.sharp=true" in podsim.error("collective all-reduce --system h100:16 --size 1 --algorithm sharp")


def test_a_kind_of_network_gives_only_what_is_left_out(podsim):
    line = "all-reduce --system h100:64 --size 1MiB"
    times = [time_of(podsim, line, f"--set network.kind={kind}") for kind in ("infiniband", "roce", "efa")]
    assert time_of(podsim, line) == times[0] < times[1] < times[2]
    own, kind = "--set nccl.network_step=20us", "--set network.kind=efa"
    assert time_of(podsim, line, own, kind) == time_of(podsim, line, kind, own) > 2 * times[2]
    podsim.write("own.yaml", podsim.run("systems h100:64 --yaml").stdout.replace("kind: infiniband", "kind: efa"))
    assert time_of(podsim, "all-reduce --system own.yaml --size 1MiB") == times[2]


def test_one_gpu_a_node_fills_its_nic(podsim):
    result = podsim.one("collective all-reduce --system h100:80 --axes node --size 4GiB --no-db")
    assert result["busbw_Bps"] == approx(48.87e9, rel=0.02)


def test_an_msccl_ring_takes_the_time_of_a_ring(podsim):
    podsim.write("ring.xml", RING)
    result = podsim.one("collective all-reduce --system switch:4 --size 4MB --algorithm ring.xml --verify")
    assert result["verified"] and result["time_s"] == approx(6 * (2e-6 + 1e6 / 100e9), rel=1e-4)
    podsim.run("collective all-reduce --system h100:8 --set node.chips=4 --set nic.count=4 --axes gpu",
               "--size 400MB --algorithm ring.xml")
    assert bytes_on(podsim, "chip", "nvswitch") == approx([600e6] * 8, rel=1e-6)
    assert "all-reduce on 4 chips" in podsim.error(
        "collective all-reduce --system h100:8 --size 1 --algorithm ring.xml")


def direct_file(coll, chunks, source, target):
    """Three GPUs, out of place, with a block for each peer and one for the GPU's own piece."""
    def block(gpu, peer):
        def step(index, kind, to, sender):
            return (f'<step s="{index}" type="{kind}" srcbuf="i" srcoff="{source(to)}" dstbuf="o" '
                    f'dstoff="{target(sender)}" cnt="1"/>')
        other = -1 if peer == gpu else peer
        steps = step(0, "cpy", gpu, gpu) if other < 0 else step(0, "s", peer, gpu) + step(1, "r", gpu, peer)
        return f'<tb id="{peer}" send="{other}" recv="{other}" chan="0">{steps}</tb>\n'
    gpus = "".join(f'<gpu id="{g}">{"".join(block(g, p) for p in range(3))}</gpu>' for g in range(3))
    return f'<algo coll="{coll}" ngpus="3" nchunksperloop="{chunks}" inplace="0">{gpus}</algo>'


@pytest.mark.parametrize("op, source", [("all-gather", lambda to: 0), ("all-to-all", lambda to: to)])
def test_msccl_files_of_other_operations_are_proved(podsim, op, source):
    line = f"collective {op} --system switch:3 --size 3MB --algorithm own.xml --verify --no-db"
    podsim.write("own.xml", direct_file(op.replace("-", ""), 3, source, lambda sender: sender))
    assert podsim.one(line)["time_s"] == approx(2e-6 + 2e6 / 100e9, rel=1e-4)
    podsim.write("own.xml", direct_file(op.replace("-", ""), 3, source, lambda sender: (sender + 1) % 3))
    assert "other data" in podsim.run(line, code=1).stderr


@pytest.mark.parametrize("old, new, line, cause", [
    ('s="0" type="s" srcbuf="i" srcoff="0" dstbuf="i" dstoff="0" cnt="1" depid="-1" deps="-1"',
     's="0" type="s" srcbuf="i" srcoff="0" dstbuf="i" dstoff="0" cnt="1" depid="0" deps="6"', 5, "deadlock"),
    ('s="0" type="s"', 's="0" type="nop"', 22, "never sends"),
    ('s="6" type="r"', 's="6" type="nop"', 43, "never receives"),
    ('type="rrs"', 'type="ra"', 6, "rrs"),
    ('srcoff="3"', 'srcoff="4"', 6, "end of buffer"),
    ('cnt="1"', 'cnt="2"', 17, "make them equal"),
    ('depid="-1" deps="-1"', 'depid="7" deps="0"', 5, "does not have"),
    ('send="1"', 'send="0"', 4, "own peer"),
    ('send="1"', 'send="-1"', 5, "needs a peer"),
    ('<gpu id="1"', '<gpu id="0"', 14, "twice"),
    ('ngpus="4"', 'ngpus="5"', 2, "GPU 4 is not listed"),
    ('ngpus="4"', 'ngpus="2000"', 2, "1024"),
    (' nchunksperloop="4"', '', 2, "nchunksperloop"),
    ('</tb>', '</td>', 12, "XML"),
    ('<tb ', '<block ', 4, "nests"),
])
def test_a_bad_msccl_file_is_refused_with_line_and_cause(podsim, old, new, line, cause):
    podsim.write("bad.xml", RING.replace(old, new, 1))
    message = podsim.error("collective all-reduce --system switch:4 --size 1MB --algorithm bad.xml")
    assert f"bad.xml:{line}:" in message and cause in " ".join(message.split())


@pytest.mark.parametrize("old, new, cause", [
    ('type="rrcs"', 'type="rcs"', "other data"),
    ('type="rcs"', 'type="rrcs"', "second time"),
    ('s="1" type="rrs" srcbuf="i" srcoff="3"', 's="1" type="rrs" srcbuf="i" srcoff="2"', "adds chunk"),
    ('</tb>', '</tb><tb id="1" send="-1" recv="-1" chan="0"><step s="0" type="cpy" srcbuf="i" srcoff="0" '
     'dstbuf="i" dstoff="0" cnt="1"/></tb>', "races"),
])
def test_verify_finds_a_wrong_msccl_file(podsim, old, new, cause):
    podsim.write("bad.xml", RING.replace(old, new, 1))
    run = podsim.run("collective all-reduce --system switch:4 --size 1MB --algorithm bad.xml --verify", code=1)
    assert "bad.xml:" in run.stderr and cause in " ".join(run.stderr.split())


def test_a_published_msccl_file_sends_the_optimum(podsim):
    path = sample("networks/ar_hier_12_Simple.xml")
    podsim.run(f"collective all-reduce --system switch:4 --size 24MB --algorithm {path} --verify")
    assert bytes_on(podsim, "chip", "") == [2 * 3 * 6_000_000] * 4


def test_a_sweep_runs_again_when_its_msccl_file_changes(podsim):
    podsim.write("ring.xml", RING)
    podsim.write("sweep.yaml", "command: collective\nop: all-reduce\nsystem: h100:4\nalgorithm: ring.xml\n"
                               "size: [1MiB, 2MiB]\n")
    assert "Ran 2 of 2" in podsim.run("sweep sweep.yaml").stdout
    assert "Ran 2 of 2" not in podsim.run("sweep sweep.yaml").stdout
    podsim.write("ring.xml", RING.replace("Simple", "LL"))
    assert "Ran 2 of 2" in podsim.run("sweep sweep.yaml").stdout

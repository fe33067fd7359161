"""The flow fidelity and the choice of it. Expected times are those of max-min fair sharing, worked
out by hand; loads are held to the chunk engine's."""

import json

import pytest
from pytest import approx

from harness import ring_all_reduce_s

RING = "--system torus:8 --set link.bandwidth=50GB/s"
LARGE_STEP = "train --model llama3-70b --seq-len 2048 --system h100:4096 --tp 2 --fsdp 2048 --batch 2048"
GB_S = 0.02  # a gigabyte on one link of the ring


def sends(podsim, *messages, options=RING):
    """Each chip's finish, when messages of (source, destination, gigabytes) all start at once."""
    ops = "".join(f"  - {{send: {size}GB, rank: {src}, to: {dst}, tag: {tag}, after: []}}\n"
                  f"  - {{recv: {size}GB, rank: {dst}, from: {src}, tag: {tag}, after: []}}\n"
                  for tag, (src, dst, size) in enumerate(messages))
    path = podsim.write("t.yaml", f"podsim-trace: 1\nranks: 8\nops:\n{ops}")
    run = podsim.one("replay", path, options, "--network flow")["run_id"]
    return dict(podsim.query("SELECT chip, finish_s FROM chip_stats WHERE run_id = ?", run))


def test_a_short_send_shares_a_link_evenly_with_a_long_one(podsim):
    finish_s = sends(podsim, (0, 2, 1), (1, 3, 3))
    assert [finish_s[2], finish_s[3]] == approx([2 * GB_S, 4 * GB_S], rel=1e-3)


def test_what_a_flow_cannot_use_goes_to_the_others(podsim):
    # The first is held to a quarter by the slow cable, which leaves the second three quarters.
    finish_s = sends(podsim, (0, 2, 1), (1, 3, 1.5), options=f"{RING} --fault chip0-chip1=25%")
    assert [finish_s[2], finish_s[3]] == approx([4 * GB_S, 2 * GB_S], rel=1e-3)


def test_sends_between_one_pair_share_their_link(podsim):
    assert sends(podsim, (0, 1, 1), (0, 1, 1))[1] == approx(2 * GB_S, rel=1e-3)


def replay_s(podsim, ranks, ops, system, *options):
    path = podsim.write("t.yaml", f"podsim-trace: 1\nranks: {ranks}\nops: [{', '.join(ops)}]\n")
    return podsim.one("replay", path, f"--system {system} --set link.bandwidth=50GB/s --network flow", *options)["time_s"]


def test_members_of_an_all_to_all_send_ahead_of_a_straggler(podsim):
    # On a ring of seven, a link carries 3 + 2 + 1 messages, of which three are its own chip's.
    ops = ["{compute: 1s, rank: 3}", "{all-to-all: 7GB}"]
    assert replay_s(podsim, 7, ops[1:], "torus:7") == approx(6 * GB_S, rel=1e-3)
    assert replay_s(podsim, 7, ops, "torus:7") == approx(1 + 3 * GB_S, rel=1e-3)


def test_a_lightly_loaded_link_makes_up_for_what_it_lent(podsim):
    # Along a line of five, the links towards chip 4 carry one to four gigabytes. The first lends
    # most of its rate to sends for a while, and is still done in time.
    ops = ["{all-gather: 5GB}"]
    for tag in range(9):
        ops += [f"{{send: 0.1GB, rank: 0, to: 1, tag: {tag}, after: []}}",
                f"{{recv: 0.1GB, rank: 1, from: 0, tag: {tag}, after: []}}"]
    assert replay_s(podsim, 5, ops, "mesh:5") == approx(4 * GB_S, rel=1e-3)


def test_pairs_that_have_caught_up_give_back_their_share_of_a_link(podsim):
    # The slow cable sets the pace of both large collectives. Lags on it end a picosecond apart.
    ops = ["{all-to-all: 1, over: [0, 3, 11, 14]}", "{compute: 50us, rank: 1}", "{all-to-all: 32MiB}",
           "{all-reduce: 32MiB, after: []}"]
    path = podsim.write("t.yaml", f"podsim-trace: 1\nranks: 16\nops: [{', '.join(ops)}]\n")
    flows, chunks = (podsim.one("replay", path, "--system tpu-v5p:2x2x4 --fault chip0-chip1=10% --no-db",
                                f"--network {network}")["time_s"] for network in ("flow", "chunk"))
    assert flows == approx(chunks, rel=0.01)


def test_slight_jitter_leaves_groups_that_share_a_link_in_lock_step(podsim):
    step = ("train --model mixtral-8x7b --seq-len 2048 --batch 64 --micro-batch 1 --fsdp 32 --ep 8"
            " --system tpu-v5p:2x2x4 --slices 2 --network flow --no-db")
    assert podsim.one(step, "--jitter 0.3%")["time_s"] == approx(podsim.one(step)["time_s"], rel=0.01)


def test_a_slightly_slow_cable_costs_a_mixture_of_experts_little(podsim):
    step = ("train --model mixtral-8x7b --seq-len 2048 --batch 64 --micro-batch 1 --pp 2 --dp 2 --fsdp 16 --ep 8"
            " --system tpu-v5e:8x8 --network flow --no-db")
    healthy_s = podsim.one(step)["time_s"]
    for speed in (99, 97):
        assert podsim.one(step, f"--fault chip0-chip1={speed}%")["time_s"] == approx(healthy_s, rel=1 - speed / 100)


def test_a_fault_that_makes_chunks_slow_to_simulate_is_no_gain(podsim):
    question = "collective all-reduce --system h800:320 --size 512MiB --no-db"
    healthy_s = podsim.one(question, "--network chunk")["time_s"]
    assert podsim.one(question, "--fault nic1=99% --network flow")["time_s"] == approx(healthy_s, rel=0.01)


def test_no_sample_of_a_link_that_lags_is_above_its_bandwidth(podsim):
    replay_s(podsim, 7, ["{compute: 5ms, rank: 3}", "{all-to-all: 7GB}"], "torus:7", "--sample 10ms")
    assert podsim.query("SELECT max(bytes), sum(bytes) FROM link_samples") == [(approx(5e8, rel=1e-5), 14 * 6e9)]


def test_a_long_ring_goes_at_the_pace_of_its_slowest_link(podsim):
    ring = "collective all-reduce --system torus:4096 --algorithm ring --size 16GiB --no-db"
    assert podsim.one(ring, "--network flow")["time_s"] == approx(ring_all_reduce_s(4096, 2**34), rel=1e-3)
    slowed = podsim.one(ring, "--fault chip9-chip10=50%")
    assert slowed["network"] == "flow"
    assert slowed["time_s"] == approx(ring_all_reduce_s(4096, 2**34, 50e9, 0), rel=1e-3)


@pytest.mark.parametrize("question", [
    "collective all-to-all --size 64MiB --system tpu-v5p:4x8x12 --fault chip0-chip1=down",
    "collective all-to-all --size 64MiB --system h100:320 --fault nic3=50%",
    "collective all-reduce --size 64MiB --system h100:32 --algorithm nvls --jitter 3%",
    "train --model mixtral-8x7b --seq-len 1024 --system h100:32 --tp 2 --pp 2 --fsdp 8 --ep 4 --batch 32"
    " --set network.multipath=ecmp --set network.switch_ports=4",
    "train --model llama3-8b --seq-len 1024 --system tpu-v5p:2x2x4 --slices 2 --fault random-links=1",
])
def test_every_link_carries_what_it_does_among_chunks(podsim, question):
    chunk, flow = (podsim.one(question, "--network", network) for network in ("chunk", "flow"))
    assert (chunk["network"], flow["network"]) == ("chunk", "flow")
    assert flow["time_s"] == approx(chunk["time_s"], rel=0.08)
    exact, estimated = (podsim.query("SELECT bytes, busy_s, utilization, wait_s FROM link_stats"
                                     " WHERE run_id = ? ORDER BY link_id", run["run_id"])
                        for run in (chunk, flow))
    assert [row[0] for row in estimated] == [row[0] for row in exact]
    assert [row[1] for row in estimated] == approx([row[1] for row in exact], rel=1e-4)
    assert max(row[2] for row in estimated) <= 1
    assert {row[3] for row in estimated if row[0]} == {None}


def test_auto_goes_by_the_scenario_alone(podsim):
    folds = "collective all-to-all --size 1GiB --system tpu-v5p:8x8x16 --no-db"
    assert [podsim.one(folds, option)["network"] for option in ("", "--jitter 1%")] == ["chunk", "flow"]
    faulted = f"{LARGE_STEP} --fault chip7=80% --no-db"
    runs = [podsim.one(faulted), podsim.one(faulted, "--fold off"), podsim.one(faulted, ranks=2),
            podsim.one(faulted, "--timeline t.json")]
    assert {(run["network"], run["digest"]) for run in runs} == {("flow", runs[0]["digest"])}
    assert "estimate" in podsim.run(faulted).stdout
    assert any(event["ph"] == "X" for event in json.loads((podsim.folder / "t.json").read_text())["traceEvents"])


def test_negligible_and_harmless_faults_cost_nothing(podsim):
    healthy_s = podsim.one(LARGE_STEP, "--network flow --no-db")["time_s"]
    for ailment in ("--jitter 0.001%", "--fault nic0=99.999%", "--fault chip7=99.999%"):
        assert podsim.one(LARGE_STEP, ailment, "--no-db")["time_s"] == approx(healthy_s, rel=1e-4)


def test_a_slower_part_never_shortens_a_step(podsim):
    for part in ("nic0", "chip7"):
        times_s = [podsim.one(LARGE_STEP, f"--fault {part}={speed}% --no-db")["time_s"]
                   for speed in (95, 50, 10)]
        assert times_s == sorted(times_s) and times_s[-1] > 1.5 * times_s[0]


def test_a_slow_chip_computes_longer_than_those_that_wait_for_it(podsim):
    podsim.one(LARGE_STEP, "--fault chip7=50%")
    compute_s = dict(podsim.query("SELECT chip, compute_s FROM chip_stats"))
    assert len(compute_s) == 4096 and compute_s[7] == approx(2 * compute_s[900])


def test_samples_follow_the_rates_and_lose_no_byte(podsim):
    sends(podsim, (0, 2, 1), (1, 3, 3), options=f"{RING} --sample 10ms")
    samples = [row[0] for row in podsim.query(
        "SELECT s.bytes FROM link_samples s JOIN link_stats l USING (run_id, link_id)"
        " WHERE src = 'chip2' AND dst = 'chip3' ORDER BY start_s")]
    assert sum(samples) == 3e9
    assert samples[:8] == approx([2.5e8] * 4 + [5e8] * 4, rel=1e-2)


def test_explain_keeps_to_flows(podsim):
    run = podsim.one(LARGE_STEP, "--fault nic0=10%")
    healthy_s = podsim.one(LARGE_STEP, "--network flow --no-db")["time_s"]
    explanation = podsim.run("explain", run["run_id"], "--json").stdout
    assert "nic0" in explanation and f"{healthy_s:.6f}"[:-1] in explanation


def test_a_computation_that_gives_way_does_not_end_the_flows(podsim):
    path = podsim.write("t.yaml", "podsim-trace: 1\nops: [{compute: 1s, name: first}, {wait: 1ns}, "
                                  "{compute: 1ms}, {compute: 1s, after: [first]}]\n")
    result = podsim.one("replay", path, RING, "--network flow")
    assert (result["network"], result["time_s"]) == ("flow", approx(2.001))

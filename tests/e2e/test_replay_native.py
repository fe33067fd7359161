"""The native trace format, and the known answers that take a program to state."""

import json

import pytest
from pytest import approx

from harness import ROOT

RING = "--system torus:8 --set link.bandwidth=50GB/s --algorithm ring"
EXAMPLES = ROOT / "examples" / "traces"


def ring_all_reduce_s(chips, size, bandwidth=50e9):
    return 2 * (chips - 1) * (1e-6 + size / (chips * bandwidth))


def trace(podsim, *ops, head=""):
    lines = "".join(f"  - {{{op}}}\n" for op in ops)
    return podsim.write("t.yaml", f"podsim-trace: 1\n{head}\nops:\n{lines}")


def time_s(podsim, path, options=RING):
    return podsim.one("replay", path, options, "--no-db")["time_s"]


def test_order_is_kept_unless_an_operation_is_set_free(podsim):
    in_turn = trace(podsim, "compute: 10ms", "all-reduce: 800MB")
    assert time_s(podsim, in_turn) == approx(38.014e-3, rel=1e-3)
    independent = trace(podsim, "compute: 10ms", "all-reduce: 800MB, after: []")
    assert time_s(podsim, independent) == approx(28.014e-3, rel=1e-3)


def test_computes_take_turns_and_waits_do_not(podsim):
    path = trace(podsim, "compute: 1ms, name: a", "compute: 2ms, name: b, after: []",
                 "wait: 2.5ms, name: c, after: []", "compute: 4ms, after: [a, b, c]")
    assert time_s(podsim, path) == approx(7e-3)


def test_long_runs_are_right_or_refused(podsim):
    assert podsim.one("replay", trace(podsim, "compute: 3s"), RING)["time_ps"] == 3 * 10**12
    assert "limit" in podsim.error("replay", trace(podsim, "compute: 107d"), RING)
    repeated = trace(podsim, "repeat: 110, ops: [{compute: 1d}]")
    assert "days" in podsim.error("replay", repeated, RING)


def test_empty_work_lets_the_rest_go_on(podsim):
    path = trace(podsim, "all-reduce: 0", "all-reduce: 1GB, over: 3", "compute: 1ms",
                 head="ranks: 8")
    result = podsim.one("replay", path, RING)
    assert result["link_bytes"] == 0 and 1e-3 <= result["time_s"] < 1.02e-3


@pytest.mark.parametrize("op, expected_s", [
    ("compute: {flops: 2TFLOP}", 2e12 / 100e12),
    ("compute: {flops: 1GFLOP, bytes: 5GB}", 5e9 / 1e12),
    ("matmul: {m: 8192, k: 4096, n: 2048, batch: 3}", 2 * 3 * 8192 * 4096 * 2048 / 100e12),
    ("repeat: 3, ops: [{repeat: 4, ops: [{compute: 1ms}]}, {wait: 1ms}]", 15e-3),
    ("all-gather: 800MB", ring_all_reduce_s(8, 8e8) / 2),
    ("reduce-scatter: 800MB", ring_all_reduce_s(8, 8e8) / 2),
    ("shift: 1GB", 20.001e-3),
    ("shift: 1GB, by: -2", 40.002e-3),
    ("shift: 1GB, by: 8", 0),
    ("barrier: all", 14e-6),
])
def test_each_operation_takes_its_closed_form(podsim, op, expected_s):
    assert time_s(podsim, trace(podsim, op)) == approx(expected_s, rel=2e-3)


def test_the_type_and_the_algorithm_of_an_operation_count(podsim):
    times = [time_s(podsim, trace(podsim, f"compute: {{flops: 1e13, dtype: {dtype}}}"),
                    "--system h100:1") for dtype in ("bf16", "fp8")]
    assert times[1] < 0.6 * times[0]
    path = trace(podsim, "all-reduce: 800MB, algorithm: torus")
    assert time_s(podsim, path) == approx(ring_all_reduce_s(8, 4e8), rel=0.01)


def test_a_group_runs_first_and_then_everyone(podsim):
    path = trace(podsim, "all-reduce: 800MB, over: upper", "all-gather: 800MB",
                 head="ranks: 8\ngroups: {upper: 4-7}")
    result = podsim.one("replay", path, "--system switch:8 --algorithm ring")
    in_turn_s = ring_all_reduce_s(4, 8e8, 100e9) + ring_all_reduce_s(8, 8e8, 100e9) / 2
    early_pieces_s = 4 * 1e8 / 100e9  # chips 0-3 send theirs into chip 4 while it still reduces
    assert in_turn_s <= result["time_s"] <= 1.01 * (in_turn_s + early_pieces_s)
    assert result["link_bytes"] == 2 * (6 + 7) * 8e8


def test_a_chip_is_in_several_groups_at_once(podsim):
    path = trace(podsim, "all-reduce: 400MB, over: tp", "all-reduce: 400MB, over: dp, after: []",
                 "all-reduce: 400MB, over: ep, after: []", head="mesh: {tp: 4, dp: 4, ep: 4}")
    result = podsim.one("replay", path, "--system torus:4x4x4 --algorithm ring")
    assert result["time_s"] == approx(ring_all_reduce_s(4, 4e8, 100e9), rel=0.01)
    assert result["engine"]["folded"]


def test_a_mesh_as_a_list_keeps_its_order_where_a_script_sorts_keys(podsim):
    def replay(mesh):
        text = json.dumps({"podsim-trace": 1.0, "mesh": mesh,
                           "ops": [{"all-reduce": 8e8, "over": "tp"}]}, sort_keys=True)
        return podsim.one("replay", podsim.write("t.json", text), "--system torus:4x2 --algorithm ring")
    listed = replay([{"tp": 4}, {"dp": 2}])
    assert listed["link_bytes"] == 8 * 2 * 3 * 2e8 and listed["assumptions"] == []
    assert "'dp' the mesh's fastest" in replay({"tp": 4, "dp": 2})["assumptions"][0]


def test_the_axes_of_the_machine_are_groups(podsim):
    path = trace(podsim, "all-reduce: 800MB, over: y")
    assert time_s(podsim, path, "--system torus:4x8 --algorithm ring") == approx(
        ring_all_reduce_s(8, 8e8, 100e9), rel=1e-3)
    assert "axis 'y'" in podsim.error("replay", path, RING)


def test_messages_share_a_link(podsim):
    def two_messages(target):
        return trace(podsim, "send: 1GB, rank: 0, to: 1", "recv: 1GB, rank: 1, from: 0",
                     f"send: 1GB, rank: 0, to: {target}, tag: 1, after: []",
                     f"recv: 1GB, rank: {target}, from: 0, tag: 1, after: []", head="ranks: 8")
    assert time_s(podsim, two_messages(1)) == approx(40e-3, rel=1e-3)
    assert time_s(podsim, two_messages(7)) == approx(20e-3, rel=1e-3)


def test_a_script_may_write_each_ranks_operations_apart(podsim):
    """Few ranks run each line, so this is far below the limit of 2^25 operations."""
    pairs = [f"all-reduce: 8, over: {rank}-{rank + 1}" for rank in range(0, 1200, 2)]
    path = trace(podsim, *pairs, "wait: 1ms, rank: [0, 0]", head="ranks: 65536")
    assert podsim.one("replay --inspect", path)["operations"] == 2


def test_tags_let_receives_come_in_another_order(podsim):
    path = trace(podsim, "send: 10, rank: 0, to: 1, tag: 1", "send: 20, rank: 0, to: 1, tag: 2",
                 "recv: 20, rank: 1, from: 0, tag: 2", "recv: 10, rank: 1, from: 0, tag: 1",
                 head="ranks: 2")
    assert podsim.one("replay", path, RING)["link_bytes"] == 30


@pytest.mark.parametrize("ops, words", [
    (["all-reduce: 1000, rank: [0-4, 6-7]"], ["rank 5 ", "all-reduce", "1000 bytes", "line 4"]),
    (["send: 1000, rank: 0, to: 1", "recv: 999, rank: 1, from: 0"],
     ["rank 0 has a send of 1000", "rank 1 has a recv of 999"]),
    (["recv: 7, rank: 1, from: 0"], ["rank 1 has a recv of 7", "no send"]),
    (["all-reduce: 8, rank: 0-6", "all-gather: 8, rank: 7"], ["all-reduce", "rank 7", "all-gather"]),
    (["recv: 8, rank: 0, from: 1", "recv: 8, rank: 1, from: 0", "send: 8, rank: 0, to: 1",
      "send: 8, rank: 1, to: 0"], ["deadlock", "t.yaml, line 4), which waits for rank 1 to reach line 7",
                                   "t.yaml, line 5), which waits for rank 0 to reach line 6"]),
    (["recv: 8, rank: 2, from: 5", "shift: 8", "send: 8, rank: 3, to: 5", "barrier: 3-5",
      "recv: 8, rank: 5, from: 3", "send: 8, rank: 5, to: 2"],
     ["line 4), which waits for rank 5 to reach line 9", "rank 5 has a barrier",
      "rank 3 to reach line 7", "line 5), which waits for rank 2 to reach line 5"]),
])
def test_a_run_that_cannot_finish_says_why(podsim, ops, words):
    message = podsim.error("replay", trace(podsim, *ops, head="ranks: 8"), RING, code=1)
    assert all(word in message for word in words), message


def test_a_failure_ends_every_mpi_rank(podsim):
    path = trace(podsim, "recv: 8, rank: 0, from: 1", "recv: 8, rank: 1, from: 0",
                 "send: 8, rank: 0, to: 1", "send: 8, rank: 1, to: 0", head="ranks: 2")
    assert "deadlock" in podsim.error("replay", path, RING, code=1, ranks=2)


def test_more_ranks_than_chips_is_refused_with_both_numbers(podsim):
    message = podsim.error("replay", trace(podsim, "compute: 1ms", head="ranks: 32"), RING)
    assert "32 ranks" in message and "8 chips" in message


def test_jobs_slow_each_other_only_where_they_share_links(podsim):
    def job_times(chips_a, chips_b):
        ops = [{"send": "1GB", "rank": 0, "to": 1}, {"recv": "1GB", "rank": 1, "from": 0}]
        jobs = {"a": {"chips": chips_a, "ops": ops},
                "b": {"chips": chips_b, "ops": ops + [{"compute": "5ms"}]}}
        path = podsim.write("t.json", json.dumps({"jobs": jobs, "podsim-trace": 1}))
        return podsim.one("replay", path, RING)["job_times_s"]
    assert job_times([0, 2], [4, 6]) == approx({"a": 20e-3, "b": 25e-3}, rel=1e-3)
    shared = job_times([0, 2], [1, 3])
    assert shared["b"] >= 25e-3 and max(shared["a"], shared["b"] - 5e-3) == approx(40e-3, rel=0.01)


@pytest.mark.parametrize("text, words", [
    ("ops: [{compute: 1}]", [":2", "unit"]),
    ("ops: [{al-reduce: 1GB}]", [":2", "did you mean 'all-reduce'"]),
    ("ops: [{compute: 1ms, ovr: x}]", ["ovr"]),
    ("ops: [{compute: 1ms, wait: 1ms}]", ["both compute and wait"]),
    ("ops: [{wait: 1ms, name: a, after: b}, {wait: 1ms, name: b, after: a}]", ["'b'", "cycle"]),
    ("mesh: {tp: 2}\nops: [{barrier: tq}]", [":3", "did you mean 'tp'"]),
    ("ranks: 4\nmesh: {tp: 3}\nops: [{wait: 1ms}]", ["multiply to 3", "4 ranks"]),
    ("mesh: [{tp: 2}, {tp: 2}]\nops: [{wait: 1ms}]", [":2", "each axis once"]),
    ("ranks: 4\nops: [{barrier: [1, 4]}]", ["'4' is out of range"]),
    ("ranks: 4\nops: [{barrier: [1, 1]}]", ["twice"]),
    ("ops: [{compute: 1ms, rank: 0}]", ["add 'ranks: N'"]),
    ("ops: [{repeat: 1e12, ops: [{wait: 1ms}]}]", ["limit"]),
    ("ranks: 65536\nops: [{repeat: 1, rank: 0, ops: [{repeat: 1e9, rank: 0, ops: [{wait: 1ms}]}]}]",
     [":3", "33,554,432 operations"]),
    ("mesh: {tp: 2}\nops: [{barrier: {a: tp}}]", [":3", "expected a group"]),
    ("ops: [{all-reduce: 1PB}]", [":2", "limit"]),
    ("jobs: {a: {chips: 0-1, ops: [{wait: 1s}]}, b: {chips: 1-2, ops: [{wait: 1s}]}}",
     ["chip 1 already runs job 'a'"]),
])
def test_mistakes_are_named(podsim, text, words):
    message = podsim.error("replay", podsim.write("t.yaml", f"podsim-trace: 1\n{text}\n"), RING)
    assert all(word in message for word in ["t.yaml", *words]), message


def test_a_later_version_is_refused(podsim):
    assert "version 1" in podsim.error("replay --inspect", podsim.write("t", "podsim-trace: 2"))


def test_inspecting_needs_no_system_and_stores_nothing(podsim):
    result = podsim.one("replay --inspect", EXAMPLES / "mesh.yaml")
    assert (result["format"], result["ranks"], result["operations"]) == ("native", 16, 37)
    assert result["collectives"]["all-gather"] == {"count": 12, "bytes": 12 * 32 * 2**20}
    assert "time_s" not in result and not list(podsim.folder.iterdir())
    assert "--system" in podsim.error("replay", EXAMPLES / "mesh.yaml")


def test_faults_ranks_and_the_database_apply(podsim):
    command = ["replay", EXAMPLES / "two-jobs.yaml", "--system torus:8"]
    healthy = podsim.one(*command)
    slowed = podsim.one(*command, "--fault chip0-chip1=50%")
    assert slowed["time_s"] > healthy["time_s"]
    assert podsim.one(*command, "--fault chip0-chip1=50%", ranks=2)["digest"] == slowed["digest"]
    assert podsim.query("SELECT sum(bytes) FROM link_stats WHERE run_id = 1") == [
        (healthy["link_bytes"],)]

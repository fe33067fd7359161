"""`podsim calibrate`: reading logs of nccl-tests, and fitting a system to them."""

import itertools
import re

import pytest
from harness import ROOT, sample

EXAMPLE = (ROOT / "examples" / "nccl-tests.log").read_text()
CASES = ROOT / "tests" / "cases"
SIZES = "4KiB,256KiB,64MiB,1GiB,8GiB"


def log_of(results, cells="sum -1", shards=1, checks=("0", "0"), gpus=0, per_host=8):
    """The rows that nccl-tests would print for these runs."""
    lines = [f"#  Rank {rank} Pid 1 on host{rank // per_host} device 0 [0x07] NVIDIA A100-SXM4-80GB"
             for rank in range(gpus)]
    for run in results:
        half = f"{run['time_s'] * 1e6:.2f} {run['algbw_Bps'] / 1e9:.2f} {run['busbw_Bps'] / 1e9:.2f}"
        lines.append(f"{run['size_bytes']} {run['size_bytes'] // 4 // shards} float {cells} "
                     f"{half} {checks[0]} {half} {checks[1]}")
    return "\n".join(lines)


def runs_of(podsim, op, system, more="", sizes=SIZES):
    return podsim.json(f"collective {op} --system {system} --size {sizes} --no-db {more}")


def found(result):
    return [(test["op"], test["chips"], len(test["timings"])) for test in result["tests"]]


@pytest.mark.parametrize("name, system, expected", [
    ("nccl-old-a100-allreduce", "", [("all-reduce", 8, 32)]),
    ("nccl-old-a100-allgather", "", [("all-gather", 8, 29)]),
    ("nccl-old-a100-alltoall", "", [("all-to-all", 8, 29)]),
    ("nccl-old-a100-broadcast", "", [("broadcast", 8, 32)]),
    ("nccl-2.17-h100-five-tests", "", [(op, 8, 10) for op in (
        "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "send-recv")]),
    ("nccl-mpi-prefix-p5", "--system h100", [("all-reduce", 16, 6)]),
    ("nccl-slurm-prefix-p5", "--system h100:16", [("all-reduce", 16, 32)]),
])
def test_real_logs(podsim, name, system, expected):
    log = podsim.write("log", sample(f"nccl-tests/{name}.txt").read_bytes())
    result = podsim.one("calibrate", log, system)
    assert found(result) == expected
    assert result["error_after"] <= max(0.02, result["error_before"] / 2)


def test_real_logs_with_slow_small_sizes_are_not_called_plainly_normal(podsim):
    """89 us at 32 bytes, where other A100 nodes take about 15; and their bandwidth at 8 GiB."""
    log = sample("nccl-tests/nccl-old-a100-alltoall.txt")
    (test,) = podsim.one("calibrate", log)["tests"]
    assert [test["ranges"][name]["verdict"] for name in ("small", "large")] == ["slow", "normal"]
    assert test["busbw_Bps"] == pytest.approx(2**33 * 7 / 8 / 33.51e-3, rel=1e-3)
    assert "but slow at smaller ones" in podsim.run("calibrate", log).stdout


@pytest.mark.parametrize("sizes, slowdown, verdict", [
    ("4KiB", 2.2, "normal"), ("4KiB", 2.4, "slow"), ("4KiB,128MiB", 1.4, "normal"),
    ("4KiB,128MiB", 1.6, "slow"), ("128MiB,1GiB", 1.2, "slow"), ("128MiB,1GiB", 0.8, "fast"),
])
def test_the_largest_sizes_decide_within_their_own_spread(podsim, sizes, slowdown, verdict):
    runs = [{**run, "time_s": run["time_s"] * slowdown, "algbw_Bps": run["algbw_Bps"] / slowdown,
             "busbw_Bps": run["busbw_Bps"] / slowdown}
            for run in runs_of(podsim, "all-reduce", "a100:4", sizes=sizes)]
    (test,) = podsim.one("calibrate", podsim.write("log", log_of(runs, gpus=4)))["tests"]
    assert (test["verdict"], test["slowdown"]) == (verdict, pytest.approx(slowdown, rel=1e-3))


def test_the_text_leads_with_the_verdict(podsim):
    log = podsim.write("example.log", EXAMPLE)
    assert podsim.run("calibrate", log).stdout.splitlines()[0] == podsim.one("calibrate", log)["answer"]


def test_links_are_not_blamed_where_the_largest_size_reaches_its_bandwidth(podsim):
    text = podsim.run("calibrate --system h100", sample("nccl-tests/nccl-mpi-prefix-p5.txt")).stdout
    assert "Slow:" in text and "look at software" in text and "cable" not in text


def test_ranks_dealt_out_in_turn_are_still_on_two_hosts(podsim):
    hosts = itertools.cycle(["node00", "node01"])
    result = podsim.one("calibrate", podsim.write("log", re.sub("node0.", lambda _: next(hosts), EXAMPLE)))
    assert (result["node_chips"], result["tests"][0]["nodes"], result["verdict"]) == (8, 2, "normal")


def test_wrong_results_in_place_reach_the_verdict(podsim):
    log = podsim.write("log", EXAMPLE.rstrip()[:-1] + "7\n")
    assert "the cluster is faulty" in podsim.run("calibrate", log).stdout.replace("\n", " ")


def with_cells(names, cells, tail=("", "")):
    """The example with more cells after each half, and at the end."""
    text = EXAMPLE.replace("#wrong", f"#wrong {names}").replace(f"{names}\n", f"{names} {tail[0]}\n")
    return re.sub(r"(?m)^( +\d+ +\d+ +float +sum +-1(?: +\S+){4})(.*)", rf"\1 {cells}\2 {cells} {tail[1]}", text)


@pytest.mark.parametrize("text", [
    with_cells("i_min i_max i_p99 i_cv%", "30.1 45.2 44.0 3.1", ("timestamp", "2026-01-02 10:00:00")),
    with_cells("#bitdiff", "0"),
    with_cells("", "", ("algo proto nchannels", "RING SIMPLE 32")),
    re.sub(r"(?m)(#wrong| -1(?: +\S+){4}).*", r"\1", EXAMPLE),
    EXAMPLE.replace(" -1 ", " -1[1,0]<stdout>: "),
], ids=["per-iteration", "bitwise", "rccl-algorithm", "one-half", "tagged"])
def test_optional_columns_change_nothing(podsim, text):
    assert text != EXAMPLE
    results = [podsim.one("calibrate", podsim.write("log", log)) for log in (text, EXAMPLE)]
    assert results[0] == results[1] and results[0]["verdict"] == "normal"


def test_the_bandwidth_gives_the_time_where_cputime_is_printed(podsim):
    (test,) = podsim.one("calibrate", CASES / "nccl-cputime.log")["tests"]
    assert (test["verdict"], test["timings"][0]["measured_s"]) == ("normal", pytest.approx(2**29 / 264.6e9))


@pytest.mark.parametrize("text, wrong", [
    ((CASES / "nccl-wrong-million.log").read_text().replace("FAILED", ""), True),
    (EXAMPLE + "# Out of bounds values : 4 FAILED\n", True),
    (EXAMPLE + EXAMPLE.replace("all_reduce", "gather") + "# Bitwise mismatches   : 1 FAILED\n", True),
    (EXAMPLE + "  17179869184 4294967296 float sum -1node00: Test NCCL failure common.cu:401 'remote'\n", False),
], ids=["count", "footer", "left-out", "error"])
def test_a_failed_test_is_never_normal(podsim, text, wrong):
    result = podsim.one("calibrate", podsim.write("log", text))
    assert (result["verdict"], result["wrong_results"]) == ("failed", wrong)


@pytest.mark.parametrize("name, nodes, busbw_Bps", [("rails", 4, 45e9), ("alltoall", 2, 42e9)])
def test_split_groups_run_side_by_side(podsim, name, nodes, busbw_Bps):
    """Each group has one 400 Gb/s NIC on each node."""
    (test,) = podsim.one("calibrate", CASES / f"nccl-split-{name}.log")["tests"]
    assert (test["chips"], test["groups"], test["nodes"]) == (8 * nodes, 8, nodes)
    assert test["busbw_Bps"] == pytest.approx(busbw_Bps, rel=0.01)
    assert 35e9 < test["expected_busbw_Bps"] < 50e9


def test_a_slow_log_makes_nothing_faster(podsim):
    assert podsim.one("calibrate --output mine.yaml", CASES / "nccl-rack-72.log")["error_after"] < 0.05
    for op in ("all-gather", "all-to-all"):
        fitted, preset = (runs_of(podsim, op, system, sizes="4KiB,1GiB") for system in ("mine.yaml", "gb200-nvl72"))
        assert all(ours["time_s"] >= theirs["time_s"] for ours, theirs in zip(fitted, preset))


def test_a_slow_cluster_is_noticed_and_matched_on_what_was_not_measured(podsim):
    slow = "--set link.efficiency=60% --set nic.efficiency=50% --set collectives.launch=30us"
    for gpus in (8, 16):
        podsim.write(f"{gpus}.log", log_of(runs_of(podsim, "all-reduce", f"a100:{gpus}", slow), gpus=gpus))
    result = podsim.one("calibrate 8.log 16.log --output mine.yaml")
    assert (result["system"], result["verdict"]) == ("a100:16", "slow")
    assert result["error_before"] > 0.3 and result["error_after"] < 0.02
    for op, gpus in (("all-gather", 4), ("all-to-all", 32)):
        fitted = [run["time_s"] for run in runs_of(podsim, op, f"mine.yaml:{gpus}")]
        real = [run["time_s"] for run in runs_of(podsim, op, f"a100:{gpus}", slow)]
        assert fitted[:2] == pytest.approx(real[:2], rel=0.15)  # launch and steps trade off
        assert fitted[2:] == pytest.approx(real[2:], rel=0.04)
    assert not (podsim.folder / "podsim.db").exists()


@pytest.mark.parametrize("op, layout", [
    ("all-gather", {"cells": "none -1", "shards": 4}),
    ("all-to-all", {"cells": "none -1", "shards": 4, "checks": ("0", "N/A")}),
    ("reduce-scatter", {"shards": 4}),
    ("all-reduce", {}),
    ("broadcast", {"cells": "none 0", "gpus": 4}),
    ("send-recv", {"checks": ("0", "N/A"), "gpus": 4}),
])
def test_the_columns_tell_the_test_and_the_gpus(podsim, op, layout):
    log = podsim.write("log", log_of(runs_of(podsim, op, "a100:4", sizes="1GiB"), **layout))
    result = podsim.one("calibrate --system a100", log)
    assert found(result) == [(op, 4, 1)]
    assert (result["verdict"], result["constants"]) == ("normal", [])


def test_a_doubt_is_settled_by_op_or_the_file_name(podsim):
    text = log_of(runs_of(podsim, "all-to-all", "a100:4", sizes="1GiB"), "none -1", 4, ("N/A", "N/A"), 4)
    assert "give --op" in podsim.error("calibrate", podsim.write("log", text))
    assert found(podsim.one("calibrate log --op all-to-all")) == [("all-to-all", 4, 1)]
    assert found(podsim.one("calibrate", podsim.write("AllToAll.txt", text))) == [("all-to-all", 4, 1)]


def test_hosts_of_four_become_nodes_of_four(podsim):
    runs = runs_of(podsim, "all-reduce", "a100:8", "--set node.chips=4 --set nic.count=4", "1GiB")
    log = podsim.write("log", log_of(runs, gpus=8, per_host=4))
    assert podsim.one("calibrate --output mine.yaml", log)["error_before"] < 0.001
    assert runs_of(podsim, "all-reduce", "mine.yaml", sizes="1GiB")[0]["time_s"] == runs[0]["time_s"]


def test_what_is_left_out_is_said(podsim):
    broken_into = EXAMPLE.replace("-1     36.0", "-1node00:1:1 [0] NCCL INFO Launch mode\n 36.0", 1)
    run = podsim.run("calibrate", podsim.write("log", broken_into + EXAMPLE.replace("all_reduce", "gather")))
    assert "log:26: this row is left out" in run.stderr and "does not simulate" in run.stderr
    assert "over 11 rows" in run.stdout and "normal" in run.stdout


@pytest.mark.parametrize("text, options, words", [
    ("", "", "no row of results"),
    (EXAMPLE[:-40], "", "log:37: this row is cut short"),
    (EXAMPLE.replace("4512.0", "45l2.0", 1), "", "log:35: this row's size, count, time"),
    (EXAMPLE.replace("4512.0", "451.2", 1), "", "log:35: 1073741824 bytes in 451.2 us"),
    (EXAMPLE.replace("Rank 15", "Rank 14"), "", "lists 15 GPUs, but its figures are those of 16"),
    (EXAMPLE.replace("Rank 15 Group  0", "Rank 15 Group  1"), "", "differ in size or shape"),
    ("n1: Test CUDA failure common.cu:941 'out of memory'", "", "log:1: the test failed"),
    (EXAMPLE.replace("H100", "T4"), "", "no preset"),
    (EXAMPLE.replace("H100 80GB HBM3", "GH100 480GB"), "", "no preset"),
    (EXAMPLE.replace("H100 80GB HBM3", "H200 NVL"), "", "no preset"),
    (EXAMPLE.replace("H100 80GB HBM3", "RTX A1000"), "", "no preset"),
    (EXAMPLE.replace("Rank", ""), "", "give --system, such as --system h100:16"),
    (EXAMPLE + EXAMPLE.replace("H100", "A100"), "", "one kind of GPU at a time"),
    (EXAMPLE, "--system h100:8", "ran on 16 GPUs, but --system has 8"),
    (EXAMPLE, "--system tpu-v4", "give a GPU system"),
], ids=lambda value: value[:20])
def test_a_bad_log_is_refused(podsim, text, options, words):
    assert words in podsim.error("calibrate --output mine.yaml", podsim.write("log", text), options)
    assert not (podsim.folder / "mine.yaml").exists()

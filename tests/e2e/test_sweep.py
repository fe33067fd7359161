"""Sweeps: axes, resuming, shards and bad points."""

import csv
import json
import os
import re
import shutil
import signal
import subprocess

import pytest
from pytest import approx

from harness import BINARY, ROOT, plain_build_only, ring_all_reduce_s
from trace_files import chakra, collective

RING = "command: collective\nop: all-reduce\nalgorithm: ring\n"
GRID = RING + """system: [torus:4, torus:8]
size: 4e8..8e8
set:
  link.latency: 1us
  link.bandwidth: [50GB/s, 100GB/s]
"""
MANY = RING + f"system: torus:64\nsize: 1MiB\njitter: 5%\nseed: {list(range(40))}\n"


def stored(podsim, db="podsim.db"):
    return podsim.query("SELECT scenario, digest, count(*), sum(busy_s) FROM runs"
                        " JOIN link_stats ON run_id = id GROUP BY id ORDER BY 1", db=db)


@pytest.mark.parametrize("ranks", [None, 3])
def test_every_combination_is_run_and_printed_in_order(podsim, ranks):
    results = podsim.json("sweep", podsim.write("s.yaml", GRID), ranks=ranks)
    assert [result["time_s"] for result in results] == approx(
        [ring_all_reduce_s(chips, size, bandwidth) for chips in (4, 8)
         for bandwidth in (50e9, 100e9) for size in (4e8, 8e8)], rel=3e-3)
    assert results[0]["point"] == {"system": "torus:4", "link.bandwidth": "50GB/s", "size": "400000000"}
    assert sorted(links for _, _, links, _ in stored(podsim)) == [8] * 4 + [16] * 4


def test_a_repeatable_option_sweeps_as_a_list_of_lists(podsim):
    base = RING + "system: torus:4\nsize: 8e8\n"
    fixed = podsim.one("sweep", podsim.write("a.yaml", base + "fault: [chip0-chip1=50%, chip1=50%]"))
    healthy, slow = podsim.json("sweep", podsim.write("b.yaml", base + "fault: [[], [chip0-chip1=50%]]"))
    assert slow["time_s"] == approx(2 * healthy["time_s"], rel=0.01) == fixed["time_s"]


def test_flags_replace_axes_and_the_file_may_name_the_database(podsim):
    podsim.write("s.yaml", GRID + "db: mine.db\n")
    result = podsim.one("sweep s.yaml --system torus:6 --size 6e8 --set link.bandwidth=10GB/s")
    assert result["time_s"] == approx(ring_all_reduce_s(6, 6e8, 10e9), rel=1e-3)
    assert len(stored(podsim, "mine.db")) == 1


def test_only_what_is_missing_is_run(podsim):
    first = podsim.json("sweep", podsim.write("s.yaml", GRID))
    podsim.write("s.yaml", GRID.replace("torus:8]", "torus:8, torus:2]"))
    assert "Ran 4 of 12 points" in podsim.run("sweep s.yaml").stdout
    assert podsim.json("sweep s.yaml")[:8] == first
    assert len(stored(podsim)) == 12


def test_any_label_survives_the_ranks_and_the_database(podsim):
    label = "null \x7f\x85\u2028 \U0001f600"
    podsim.write("s.yaml", RING + "system: torus:2\nsize: [1, 2]\n")
    for ranks in (2, None):
        results = podsim.json(f"sweep s.yaml --label '{label}'", ranks=ranks)
        assert [result["label"] for result in results] == [label] * 2


def test_a_shard_with_no_points_can_be_merged(podsim):
    assert podsim.json("sweep --shard 9/10 --db empty.db", podsim.write("s.yaml", GRID)) == []
    assert podsim.one("merge empty.db")["runs_added"] == 0


@pytest.mark.parametrize("named", ["pod.yaml", "derived.yaml"])
def test_an_edited_system_file_is_a_new_point(podsim, named):
    system = "#\n" * 2**20 + podsim.run("systems torus:4 --yaml").stdout
    podsim.write("s.yaml", RING + f"system: {named}\nsize: 8e8\n")
    podsim.write("derived.yaml", "base: pod.yaml\n")
    podsim.write("pod.yaml", system)
    before = podsim.one("sweep s.yaml")
    podsim.write("pod.yaml", system.replace("100GB/s", "200GB/s"))
    assert podsim.one("sweep s.yaml")["time_s"] == approx(before["time_s"] / 2, rel=0.01)


@pytest.mark.parametrize("forced", ["", "format: native"])
def test_an_edited_trace_in_a_folder_is_a_new_point(podsim, forced):
    podsim.write("s.yaml", f"command: replay\ntrace: traces\nsystem: torus:2\n{forced}")
    if forced:
        podsim.write("traces/other.hlo", "HloModule other\n")
    for milliseconds in (1, 2):
        podsim.write("traces/t.yaml", f"podsim-trace: 1\nops: [compute: {milliseconds}ms]\n")
        assert podsim.one("sweep s.yaml")["time_s"] == approx(milliseconds / 1000)


def test_an_edited_list_of_groups_is_a_new_point(podsim):
    all_reduce = 0
    podsim.write("s.yaml", "command: replay\ntrace: t.0.et\nsystem: torus:4\nalgorithm: ring\n")
    podsim.write("t.0.et", chakra([collective(1, all_reduce, 10**9, pg_name="1")]))
    for chips in (2, 4):
        podsim.write("comm_group.json", json.dumps({"1": list(range(chips))}))
        assert podsim.one("sweep s.yaml")["ranks"] == chips


def test_an_edited_model_in_a_folder_is_a_new_point(podsim):
    podsim.write("s.yaml", "command: train\nmodel: mine\nsystem: torus:1\n")
    for layers in (1, 2):
        podsim.write("mine/config.json", json.dumps(
            {"layers": layers, "hidden": 64, "heads": 1, "ffn": 64, "vocab": 64}))
        assert podsim.one("sweep s.yaml")["digest"] == podsim.one("run s.yaml --no-db")["digest"]


def test_a_precision_beside_a_model_is_a_new_point(podsim):
    podsim.write("s.yaml", "command: train\nmodel: mine\nsystem: torus:1\n")
    podsim.write("mine/config.json", json.dumps({"layers": 1, "hidden": 64, "heads": 1, "ffn": 64, "vocab": 64}))
    podsim.run("sweep s.yaml")
    podsim.write("mine/hf_quant_config.json", '{"quantization": {"quant_algo": "FP8"}}')
    assert "Ran 1 of 1" in podsim.run("sweep s.yaml").stdout
    assert "Ran 0 of 1" in podsim.run("sweep s.yaml").stdout


def test_a_file_that_is_edited_meanwhile_stops_the_sweep(podsim):
    system = "base: torus\nlink: {bandwidth: 100GB/s}\n"
    podsim.write("pod.yaml", system)
    podsim.write("s.yaml", RING + f"system: pod.yaml:4\nsize: 8e8\nseed: {list(range(2000))}\n")
    with podsim.start("sweep s.yaml --json") as process:
        process.stdout.readline()  # the unread rest holds it up
        podsim.write("new.yaml", system.replace("100", "200")).replace(podsim.folder / "pod.yaml")
        assert "was changed while it ran" in process.communicate()[1]
    assert podsim.query("SELECT DISTINCT time_s FROM runs") == [
        (approx(ring_all_reduce_s(4, 8e8), rel=1e-3),)]


@pytest.mark.parametrize("stop, ranks", [
    (signal.SIGKILL, None), (signal.SIGTERM, None), (signal.SIGUSR1, 2)])
def test_a_stopped_sweep_keeps_what_is_done(podsim, stop, ranks):
    podsim.write("s.yaml", MANY.replace("size: 1MiB", "size: 1KiB..1TiB"))
    with podsim.start("sweep s.yaml --json", ranks=ranks) as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(stop)
        message = process.communicate()[1]
    if stop != signal.SIGKILL:
        assert process.returncode == 1
        assert "the same command does the rest" in message
    assert first["digest"] in [run["digest"] for run in podsim.json("runs")]
    assert {links for _, _, links, _ in stored(podsim)} == {128}


def test_a_killed_sweep_resumes_to_the_same_rows_at_another_rank_count(podsim):
    podsim.write("s.yaml", MANY)
    podsim.run("sweep s.yaml --db whole.db")
    with podsim.start("sweep s.yaml --json") as process:
        process.stdout.readline()
        process.kill()
    podsim.run("sweep s.yaml", ranks=2)
    assert stored(podsim) == stored(podsim, "whole.db")


@pytest.mark.parametrize("ranks", [None, 2])
def test_a_bad_point_is_recorded_and_the_rest_go_on(podsim, ranks):
    podsim.write("s.yaml", RING + "system: [torus:4, torus:0, torus:8]\nsize: [1KiB, banana]\n")
    done = podsim.run("sweep s.yaml --json", code=1, ranks=ranks)
    assert [json.loads(line)["chips"] for line in done.stdout.splitlines()] == [4, 8]
    assert "4 of 6 points failed" in done.stderr
    assert podsim.query("SELECT count(*), sum(message LIKE '%s.yaml:5%banana%') FROM failed_points") == [
        (4, 3)]


@pytest.mark.parametrize("shards", [(0, 1, 2), (1, 2, 3)])
def test_shards_merge_into_the_whole_sweep(podsim, shards):
    podsim.write("s.yaml", GRID)
    counts = [len(podsim.json(f"sweep s.yaml --shard {i}/3 --db {i}.db")) for i in shards]
    assert sorted(counts) == [2, 3, 3]
    podsim.run("merge", *(f"{i}.db" for i in shards))
    assert "Ran 0 of 8 points" in podsim.run("sweep s.yaml").stdout
    assert podsim.query("SELECT study, count(*) FROM runs GROUP BY study") == [(1, 8)]


def test_a_study_is_one_sweep_however_it_comes_into_the_file(podsim):
    podsim.write("s.yaml", GRID)
    podsim.run("sweep s.yaml --shard 1/4")
    podsim.run("sweep s.yaml --shard 2/4 --db shard.db")
    podsim.run("sweep s.yaml --size 1MB --db shard.db")
    podsim.run("merge shard.db")
    podsim.run("sweep s.yaml")
    assert podsim.query("SELECT study, count(*) FROM runs GROUP BY study") == [(1, 8), (5, 4)]


@plain_build_only
@pytest.mark.parametrize("new_id, done", [(rb"\g<0>", 0), (b"sources " + 32 * b"0", 1)])
def test_the_points_of_another_build_are_run_again(podsim, new_id, done):
    podsim.write("s.yaml", RING + "system: torus:2\nsize: [1]")
    podsim.run("sweep s.yaml")
    other = podsim.write("other", re.sub(b"sources [0-9a-f]{32}", new_id, BINARY.read_bytes()) + b"padding")
    other.chmod(0o755)
    assert f"Ran {done} of 1" in subprocess.check_output([other, "sweep", "s.yaml"], text=True,
                                                         cwd=podsim.folder)


def test_any_change_to_sources_or_presets_makes_another_build(tmp_path):
    for folder in "mk", "base", "hardware":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    ids = []
    for changed in "base/version.h", "base/units.c", "hardware/presets/h100.yaml":
        with open(tmp_path / changed, "a") as file:
            file.write("\n")
        subprocess.run(["make", "-sBf", ROOT / "Makefile", "BUILD=out", "out/generated/build_id.c"],
                       cwd=tmp_path, env={"PATH": os.environ["PATH"]}, check=True)
        ids.append((tmp_path / "out/generated/build_id.c").read_text())
    assert len(set(ids)) == 3


@plain_build_only
@pytest.mark.parametrize("form", ["", "--csv"])
def test_memory_grows_only_with_the_output(podsim, form):
    def peak_bytes(seeds):
        podsim.write("s.yaml", RING + f"system: torus:2\nsize: 1..512\nseed: {list(range(seeds))}")
        with podsim.start("sweep s.yaml --no-db --quiet", form) as sweep:
            sweep.stdout.read(1)  # the rest does not fit in the pipe, so it is still there
            status = open(f"/proc/{sweep.pid}/status").read()
            sweep.stdout.read()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    assert (peak_bytes(250) - peak_bytes(150)) / 1000 < 1500


def test_a_column_that_comes_late_is_empty_in_earlier_rows(podsim):
    podsim.write("s.yaml", "command: train\nmodel: llama3-8b\nsystem: h100:8\nbatch: 8\n"
                           "tokens: [null, 1e9]")
    header, first, second = csv.reader(podsim.run("sweep s.yaml --csv").stdout.splitlines())
    assert len(header) == len(first) == len(second)
    assert first[header.index("total_s")] == "" != second[header.index("total_s")]


@pytest.mark.parametrize("content, flags, message", [
    (RING + "".join(f"{key}: {list(range(1, 201))}\n" for key in ("size", "seed", "slices")), "",
     "8000000 points"),
    (GRID + "seed: []", "", "s.yaml:9: seed: the list is empty"),
    (GRID + "sead: [1]", "", "did you mean '--seed'"),
    (GRID, "--shard 3/2", "--shard"),
    (GRID, "--timeline t.json", "write over --timeline"),
    (GRID + "timeline: [a.json, podsim.db]", "", "cannot be an axis"),
    (RING + "size: [1, 2]", "--no-db", "needs --system"),
    ("command: runs", "", "simulates one run"),
], ids=range(8))
def test_a_bad_sweep_is_refused(podsim, content, flags, message):
    podsim.write("s.yaml", content)
    assert message in podsim.error("sweep s.yaml", flags)
    assert not (podsim.folder / "podsim.db").exists()


def test_a_sweep_of_fleets_shows_utilisation_and_waits(podsim):
    path = podsim.write("fleets.yaml", "command: fleet\nsystem: tpu-v4:256\nocs: [on, off]\n")
    header = podsim.run("sweep", path).stdout.split("\n\n")[1].splitlines()[0]
    assert "utilisation" in header and "wait" in header


def answer_of(podsim, sweep):
    return " ".join(podsim.run("sweep", podsim.write("s.yaml", sweep)).stdout.split("\n\n")[0].split())


def test_a_sweep_opens_with_its_range_and_holds_only_like_against_like(podsim):
    # Rings of 4 and 8 do other work, as do two sizes: that leaves four cases of two bandwidths.
    least_ms, most_ms = 1e3 * ring_all_reduce_s(4, 4e8, 100e9), 1e3 * ring_all_reduce_s(8, 8e8, 50e9)
    said = re.fullmatch(
        r"The sweep varies system, link.bandwidth and size over 8 points. The time runs from (\S+) ms \(system torus:4, "
        r"link.bandwidth 100GB/s, size 400000000\) to (\S+) ms \(system torus:8, link.bandwidth 50GB/s, size 800000000\). "
        r"Of points that do the same work, the fastest in all 4 cases is link.bandwidth 100GB/s.*", answer_of(podsim, GRID))
    assert [float(said[1]), float(said[2])] == approx([least_ms, most_ms], rel=3e-3)
    assert "fastest" not in answer_of(podsim, RING + "system: torus:4\nsize: [4e8, 8e8]\n")


def test_a_point_that_does_not_fit_wins_no_sweep(podsim):
    sweep = ("command: train\nmodel: llama3-8b\nbatch: 8\nseq-len: 1024\ndp: 8\nsystem: [h100:8, b200:8]\n"
             "shard-optimizer: [false, true]\n")
    answer = answer_of(podsim, sweep)
    points = podsim.json("sweep s.yaml")
    sound = [point for point in points if point["fits"]]
    assert 0 < len(sound) < 4 and f"does not fit in memory at {4 - len(sound)} of them" in answer
    best = max(sound, key=lambda point: point["tokens_per_s"])
    name = ", ".join(f"{axis} {value}" for axis, value in best["point"].items())
    assert f"from {min(point['tokens_per_s'] for point in sound):,.0f} tokens" in answer
    assert f"The fastest is {name}, at {best['tokens_per_s']:,.0f} tokens a second" in answer
    assert answer_of(podsim, sweep) == answer  # from the database
    assert answer_of(podsim, sweep.replace("8b", "405b")).endswith("at 4 of them: none is sound.")

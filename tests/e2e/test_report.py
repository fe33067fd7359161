"""`podsim report` and the SQL views: the data, without a browser."""

import gzip
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness import ROOT, plain_build_only

RING = "collective all-reduce --system torus:8 --algorithm ring --size 8e8 --set link.bandwidth=50GB/s"


def report(podsim, *arguments):
    podsim.run("report --output page.html", *arguments)
    html = (podsim.folder / "page.html").read_text()
    return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', html)[1])


def hottest_cable(torus):
    return divmod(max(range(len(torus["utilization"])), key=lambda i: torus["utilization"][i] or 0), 3)


def test_it_holds_a_run_a_study_or_all(podsim):
    podsim.run(RING)
    podsim.run("collective all-gather --system torus:4 --size 1KiB..4KiB")
    podsim.run(RING)
    for arguments, ids in [("", [1, 2, 3, 4, 5]), ("5 1", [1, 5]), ("--study 3", [2, 3, 4])]:
        data = report(podsim, arguments)
        assert [run["id"] for run in data["catalog"]["runs"]] == ids
        assert sorted(run["id"] for run in data["details"]) == ids
    assert "explanation" not in data["details"][0]
    assert report(podsim, "1 --explain")["details"][0]["explanation"]["what_if"][0]["speedup"] > 1.99


@pytest.mark.parametrize("system, source, target, cable", [
    ("torus:4x4x4", 21, 25, (21, 1)), ("torus:4x4x4", 25, 21, (21, 1)),
    ("torus:4x4x4", 5, 53, (53, 2)), ("mesh:3x5", 14, 13, (13, 0)),
])
def test_a_message_lights_its_own_cable(podsim, system, source, target, cable):
    podsim.run(f"collective send-recv --system {system} --from {source} --to {target} --size 1GB")
    torus = report(podsim)["details"][0]["torus"]
    assert hottest_cable(torus) == cable
    assert sum(1 for value in torus["utilization"] if value) == 1
    ((links,),) = podsim.query("SELECT count(*) FROM link_stats")
    assert sum(value is not None for value in torus["utilization"]) == links / 2


def test_a_cluster_is_mapped_by_tier_and_device(podsim):
    podsim.run("collective send-recv --system h100:16 --from 3 --to 11 --size 1GB")
    maps = {(each["kind"], each["device"]): each for each in report(podsim)["details"][0]["tier_maps"]}
    assert [nic for nic, value in enumerate(maps["nic", "nic"]["utilization"]) if value] == [3, 11]
    assert maps["nvlink", "chip"]["utilization"] == [0] * 16


@plain_build_only
def test_a_large_cluster_is_mapped_in_blocks_that_keep_the_one_hot_chip(podsim):
    podsim.run("collective send-recv --system h100:16384 --size 1MiB --from 13 --to 16001")
    detail = report(podsim)["details"][0]
    pcie = next(each for each in detail["tier_maps"] if (each["kind"], each["device"]) == ("pcie", "chip"))
    assert (pcie["devices"], pcie["block"], len(pcie["utilization"])) == (16384, 4, 4096)
    assert {cell * 4 // 8 for cell, busy in enumerate(pcie["utilization"]) if busy} == {13 // 8, 16001 // 8}
    keys = ["kind", "tier", "links", "bytes", "max_utilization"]
    assert [pytest.approx(tuple(tier[key] for key in keys)) for tier in detail["tiers"]] == podsim.query(
        f"SELECT {', '.join(keys)} FROM tier_load ORDER BY max_utilization DESC, tier")


@pytest.mark.parametrize("options", ["", "--jitter 3% --fault chip1-nvswitch0=50% --fault random-links=3", None])
def test_tiers_and_hottest_places_are_those_of_the_view(podsim, options):
    if options is None:  # schema 1, which is read as it is
        podsim.write("podsim.db", gzip.decompress((ROOT / "tests/compat/1.0/podsim.db.gz").read_bytes()))
    else:
        podsim.run("collective all-reduce --system h100:128 --size 1000003", options)
    for detail in report(podsim)["details"]:
        keys = "kind, tier, links, bandwidth_Bps, bytes, mean_utilization, max_utilization, wait_s"
        assert [pytest.approx(tuple(tier[key] for key in keys.split(", ")), rel=1e-11) for tier in detail["tiers"]] == (
            podsim.query(f"SELECT {keys} FROM tier_load WHERE run_id = ? ORDER BY max_utilization DESC, tier, kind",
                         detail["id"]))
        places = {}
        for src, dst, busy in podsim.query("SELECT src, dst, utilization FROM hottest_links"
                                           " WHERE run_id = ? AND bytes > 0 ORDER BY rank", detail["id"]):
            places.setdefault(frozenset((src, dst)), []).append((src, dst, busy))
        assert [(link["src"], link["dst"], link["cables"]) for link in detail["hottest_links"]] == [
            (*each[0][:2], each.count(each[0])) for each in places.values()][:100]


def test_6144_chips_are_drawn_whole_in_under_5_mb(podsim):
    podsim.run("collective all-reduce --system tpu-v5p:16x16x24 --size 1GiB")
    torus = report(podsim)["details"][0]["torus"]
    assert len(torus["utilization"]) == 3 * 6144
    assert (podsim.folder / "page.html").stat().st_size < 5e6


@plain_build_only
def test_aggregation_keeps_the_one_hot_cable(podsim):
    podsim.run("collective send-recv --system mesh:8000 --from 7001 --to 7002 --size 1GB")
    torus = report(podsim)["details"][0]["torus"]
    assert torus["axes"][0]["block"] == 2 and hottest_cable(torus) == (3500, 0)


def test_load_over_time_of_a_one_way_ring_is_half(podsim):
    podsim.run(RING, "--sample 20us")
    load = report(podsim)["details"][0]["load"]
    values = load["tiers"][0]["utilization"]
    assert load["interval_s"] == pytest.approx(100e-6) and len(values) in (280, 281)
    assert values[:279] == pytest.approx([0.5] * 279, abs=0.02)


def test_the_timeline_is_small_and_keeps_the_compute_time(podsim):
    run = podsim.one("train --model llama3-8b --system torus:2 --pp 2 --batch 32 --seq-len 512 --micro-batch 1")
    timeline = report(podsim)["details"][0]["notes"]["timeline"]
    lanes = [lane for lane in timeline["lanes"] if lane["name"] == "compute"]
    assert [lane["chip"] for lane in lanes] == [0, 1]
    assert all(len(lane["spans"]) <= 1001 for lane in lanes)
    ticks = sum(end - start for lane in lanes for start, end, _, _ in lane["spans"])
    assert ticks * timeline["tick_s"] / 2 == pytest.approx(run["compute_s"], rel=0.01)


def test_mistakes_are_named_and_lose_nothing(podsim):
    assert "podsim.db" in podsim.error("report")
    podsim.run(RING)
    assert "no run 2" in podsim.error("report 2")
    assert "no run 2" in podsim.error("report --study 2")
    assert "missing/page.html" in podsim.error("report --output missing/page.html", code=1)
    assert "is a database" in podsim.error("report --output ./podsim.db")
    podsim.write("rows.json", '\n{"group": "train"}\n')
    assert re.search("rows.json:2: .*family", podsim.error("report --validation rows.json"))
    assert [path.name for path in podsim.folder.glob("*.html")] == []
    assert podsim.query("SELECT count(*) FROM runs") == [(1,)]


def test_a_damaged_run_hides_none_of_the_others(podsim):
    podsim.run(RING, "--size 1KiB")
    with closing(sqlite3.connect(podsim.folder / "podsim.db")) as database, database:
        database.execute("UPDATE runs SET scenario = '{' WHERE id = 1")
    assert "run 1" in podsim.run("report").stderr
    assert [run["id"] for run in report(podsim)["details"]] == [2]


@pytest.mark.parametrize("folder", ["jane's Secret work", "Secret-\udce9"], ids=["spaces", "latin-1"])
def test_it_names_files_but_no_folder(podsim, folder):
    for side, latency in (("a", "1us"), ("b", "5us")):
        podsim.write(f"{folder}/Secret-{side}/pod.yaml", f"base: torus\nlink: {{latency: {latency}}}\n")
    first, second = (Path(folder) / f"Secret-{side}/pod.yaml" for side in "ab")
    log = podsim.write(f"{folder}/log.csv", "arrival_s,input_tokens,output_tokens\n0,10,10\n1,0,0\n2,10,5\n")
    trace = podsim.write(f"{folder}/trace.yaml", (ROOT / "examples/traces/data-parallel.yaml").read_text())
    podsim.run("collective all-reduce --size 1MiB --system", Path(f"{first}:4"))
    podsim.run("compare collective all-reduce --size 1MiB --chips 4 --systems", Path(f"{first},{podsim.folder / second}"))
    podsim.run("replay", trace, "--system torus:4")
    assert "log.csv" in podsim.run("infer --model llama3-8b --system h100:1 --requests", log).stderr
    table = podsim.write(f"{folder}/measured.csv", "command,op,system,size,measured_time_s\n"
                         "collective,all-reduce,Secret-a/pod.yaml:4,8e8,0.014\n")
    podsim.write("rows.json", podsim.run("validate --rows --json", table).stdout)
    trace.unlink()  # so that explaining its run fails, and says why
    data = report(podsim, "--explain --validation rows.json --db", podsim.folder / "podsim.db")
    html = (podsim.folder / "page.html").read_text()
    assert re.findall(f".{{0,60}}(?:Secret|jane|{podsim.folder.name}).{{0,60}}", html) == []
    runs = data["catalog"]["runs"]
    assert [run["scenario"]["system"] for run in runs[:3]] == ["pod.yaml:4", "pod.yaml:4", "pod.yaml#2:4"]
    assert runs[4]["result"]["warnings"][0].startswith("log.csv: ") and "GB/s" in runs[0]["result"]["answer"]
    assert "Secret" in podsim.query("SELECT scenario FROM runs")[0][0]


def test_it_says_that_it_waits_for_a_locked_database(podsim):
    podsim.run(RING)
    with closing(sqlite3.connect(podsim.folder / "podsim.db", isolation_level=None)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with podsim.start("report --quiet") as process:
            said = process.stderr.readline()
            holder.execute("ROLLBACK")
            assert "is locked" in said and process.wait() == 0


def test_views_answer_the_common_questions(podsim):
    podsim.run(RING)
    podsim.run(RING, "--fault chip2-chip3=50%")
    assert podsim.query("SELECT src, dst FROM hottest_links WHERE run_id = 2 AND rank = 1") == [("chip2", "chip3")]
    assert podsim.query("SELECT tier, links, bytes, round(mean_utilization, 2) FROM tier_load"
                        " WHERE run_id = 1") == [("x", 16, 8 * 1.4e9, 0.5)]
    assert podsim.query("SELECT round(exposed_comm_s, 3) FROM time_breakdown WHERE run_id = 1") == [(0.028,)]
    assert podsim.query("SELECT round(ratio, 1) FROM run_comparison"
                        " WHERE run_a = 1 AND run_b = 2 AND key = 'time_s'") == [(2.0,)]
    assert podsim.query("SELECT count(*), sum(bytes_a = bytes_b) FROM link_comparison"
                        " WHERE run_a = 1 AND run_b = 2") == [(16, 16)]


@plain_build_only
def test_the_pandas_example_runs(podsim):
    podsim.run(RING, "--sample 1ms")
    podsim.run(RING, "--fault chip2-chip3=50%")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.DOTALL)
    output = subprocess.check_output([sys.executable, "-c", example], cwd=podsim.folder, text=True)
    assert "busbw_Bps" in output

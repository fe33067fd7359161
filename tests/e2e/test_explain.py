"""`podsim explain`, against closed forms and against runs made by hand."""

import re

import pytest

RING = "collective all-reduce --system torus:8 --algorithm ring --set link.bandwidth=50GB/s"
TRAIN = "train --model llama3-8b --batch 4 --seq-len 512 --micro-batch 1 --recompute none"


def trials_of(explanation):
    return {trial["change"]: trial for trial in explanation["what_if"]}


def test_a_large_ring_gains_from_bandwidth_alone(podsim):
    podsim.one(RING, "--size 8e8")
    explanation = podsim.one("explain")
    best, trials = explanation["what_if"][0], trials_of(explanation)
    assert best["change"] == "double link bandwidth"
    assert best["time_s"] == pytest.approx(14.014e-3, rel=1e-3)
    assert best["speedup"] == pytest.approx(2, rel=2e-3)
    for change in ("double NIC bandwidth", "double HBM bandwidth", "double compute"):
        assert trials[change]["speedup"] == 1
    assert explanation["findings"][0]["loaded_by"][0]["name"] == "all-reduce"
    assert podsim.query("SELECT count(*) FROM runs") == [(1,)]


def test_a_tiny_ring_gains_from_latency(podsim):
    podsim.one(RING, "--size 8")
    explanation = podsim.one("explain")
    assert explanation["what_if"][0]["change"] == "halve latency"
    assert explanation["what_if"][0]["time_s"] == pytest.approx(7e-6, rel=1e-3)
    assert explanation["findings"][-1]["kind"] == "waiting"


@pytest.mark.parametrize("run, change", [
    ("matmul --system torus:1 --m 8192 --k 8192 --n 8192", "double compute"),
    ("matmul --system torus:1 --m 1 --k 8192 --n 8192", "double HBM bandwidth"),
    ("collective send-recv --system h100:16 --to 8 --size 1GiB", "double NIC bandwidth"),
    ("infer --system torus:1 --model llama3-8b --concurrency 1 --count 2", "double HBM bandwidth"),
    ("fleet --system tpu-v4:4x4x4 --job-chips 32 --duration 20d --mtbf 20d --repair 1min",
     "halve failures"),
])
def test_the_best_change_is_the_bottleneck_and_its_options_repeat_it(podsim, run, change):
    podsim.one(run)
    explanation = podsim.one("explain")
    best, figure = explanation["what_if"][0], explanation["figure"]
    assert best["change"] == change
    assert podsim.one(run, best["options"])[figure] == best[figure]
    assert sum(part["time_s"] for part in explanation["time_parts"]) in (
        0, pytest.approx(explanation["time_s"]))


@pytest.mark.parametrize("fault, extra", [
    ("chip21-chip22=50%", "--size 64MiB"),
    ("chip63-chip15=97%", "--size 64MiB --jitter 5%"),
    ("chip5-chip9=50%", "--size 64"),
    ("chip42-chip58=down", "--size 1MiB"),
    ("chip37=80%", "--size 1MiB"),
])
def test_one_slow_part_is_named_first(podsim, fault, extra):
    podsim.one("collective all-reduce --system tpu-v5p:4x4x4 --fault", fault, extra)
    assert re.search(r"chip\d+(-chip\d+)?", podsim.run("explain").stdout)[0] == fault.split("=")[0]


def test_cables_that_the_seed_chose_are_named(podsim):
    podsim.one("collective all-to-all --system torus:4x4 --size 1MiB --fault random-links=1")
    name = podsim.one("explain --no-what-if")["findings"][0]["name"]
    assert (name,) in podsim.query("SELECT src || '-' || dst FROM link_stats WHERE bandwidth_Bps = 0")


def test_cables_that_the_seed_chose_are_named_once_and_apart_from_those_that_the_user_cut(podsim):
    podsim.one("collective all-reduce --system h100:8 --size 1MiB --fault nvswitch0=down",
               "--fault chip3-nvswitch1=down --fault random-links=2 --fault random-links=1")
    dead = podsim.query("SELECT src || '-' || dst FROM link_stats WHERE bandwidth_Bps = 0 AND src LIKE 'chip%'"
                        " AND dst != 'nvswitch0' AND (src, dst) != ('chip3', 'nvswitch1')")
    findings = podsim.one("explain --no-what-if")["findings"]
    (names,) = [each["name"] for each in findings if each.get("fault", "").startswith("random")]
    assert len(dead) == 3 and sorted(names.split(", ")) == sorted({name for name, in dead})


def test_a_part_is_one_finding_however_its_faults_spell_it(podsim):
    podsim.one(RING, "--size 8e8 --fault chip2-chip1=80% --fault 'Chip01 - chip02 = 0.5'")
    (finding,) = [each for each in podsim.one("explain")["findings"] if "fault" in each]
    assert finding["name"] == "chip1-chip2" and finding["text"].startswith("runs at 50% of")
    assert finding["busy"] == pytest.approx(1, abs=0.01)
    assert finding["speedup"] == pytest.approx(2, rel=1e-3)


def test_faults_are_ranked_by_what_mending_each_buys(podsim):
    run = f"{TRAIN} --system torus:4 --fsdp 4"
    healthy = podsim.one(run)
    podsim.one(run, "--fault chip0-chip1=99% --fault chip2=50%")
    explanation = podsim.one("explain")
    assert [finding["name"] for finding in explanation["findings"][:2]] == ["chip2", "chip0-chip1"]
    assert trials_of(explanation)["mend all faults"]["time_s"] == healthy["time_s"]


def test_a_link_is_charged_to_the_axis_that_loads_it(podsim):
    podsim.one(TRAIN, "--system torus:2x2 --tp 2 --dp 2 --set link.bandwidth=1GB/s")
    links = [finding for finding in podsim.one("explain")["findings"] if "link" in finding]
    axes = {finding["link"]["tier"]: {load["axis"] for load in finding["loaded_by"]} for finding in links}
    assert axes == {"x": {"tp"}, "y": {"dp"}}


def test_the_slowest_chip_under_jitter_stands_out(podsim):
    podsim.one(TRAIN, "--system torus:4 --dp 4 --jitter 50%")
    ((slowest,),) = podsim.query("SELECT chip FROM chip_stats ORDER BY compute_s DESC LIMIT 1")
    explanation = podsim.one("explain --no-what-if")
    assert explanation["findings"][0]["name"] == f"chip{slowest}"
    assert "what_if" not in explanation


def test_two_runs_show_only_what_differs(podsim):
    podsim.one(RING, "--size 8e8")
    podsim.one(RING, "--size 8e8 --set link.bandwidth=25GB/s")
    differences = podsim.one("explain 1 2")
    assert differences["scenario_differences"] == [
        {"key": "set.link.bandwidth", "a": "50GB/s", "b": "25GB/s"}]
    ratios = {row["key"]: row["ratio"] for row in differences["result_differences"]}
    assert ratios["time_s"] == pytest.approx(2, rel=1e-3) and "link_bytes" not in ratios
    assert re.search(r"link.bandwidth +50GB/s +25GB/s", podsim.run("explain 1 2").stdout)
    assert "are the same" in podsim.run("explain 1 1").stdout


def test_two_training_runs_fit_the_page_and_give_memory_in_its_units(podsim):
    podsim.one(TRAIN, "--system torus:4 --dp 4")
    podsim.one(TRAIN, "--system torus:4 --fsdp 2 --tp 2")
    text = podsim.run("explain 1 2").stdout
    assert max(map(len, text.splitlines())) <= 100
    assert re.search(r"gradients +[\d.]+ GiB +[\d.]+ GiB", text)


def test_ranks_do_not_change_it(podsim):
    podsim.one(RING, "--size 1MiB --fault chip2-chip3=50%")
    assert podsim.one("explain", ranks=2) == podsim.one("explain")


def test_a_run_whose_file_has_changed_or_gone(podsim):
    path = podsim.write("pod.yaml", podsim.run("systems torus:8 --yaml").stdout)
    podsim.one("collective all-reduce --system pod.yaml --size 1MiB")
    path.write_text(podsim.run("systems torus:8 --yaml --set link.latency=2us").stdout)
    assert "comes out differently" in podsim.run("explain").stderr
    path.unlink()
    assert "--no-what-if" in podsim.error("explain")
    assert "busy" in podsim.run("explain --no-what-if").stdout


def test_runs_that_are_not_there(podsim):
    assert "podsim.db" in podsim.error("explain")
    podsim.one(RING, "--size 0")
    podsim.run("explain")
    assert "no run 5" in podsim.error("explain 5")
    assert "no run 5" in podsim.error("explain 1 5")
    assert "one run or two" in podsim.error("explain 1 1 1")


def test_a_pipeline_with_few_micro_batches_is_held_up_by_its_bubble(podsim):
    podsim.run("train --model llama3-8b --system h100:8 --pp 8 --vpp 1 --batch 2 --micro-batch 1 --seq-len 16384")
    findings = podsim.one("explain --no-what-if")["findings"]
    bubble = next(each for each in findings if each["kind"] == "bubble")
    # (stages - 1) / (micro-batches + stages - 1), for equal stages and a step that dwarfs the optimizer.
    assert bubble["busy"] == pytest.approx(7 / 9, rel=0.05) and "waiting" not in [each["kind"] for each in findings]

"""Training steps against measurements/training.csv."""

import csv
import statistics
from collections import defaultdict

import pytest
from harness import ROOT, Podsim

MEASUREMENTS = ROOT / "measurements"
# Their replicas don't line up with the leaves of the network, so they fold little and are slow.
LEFT_OUT = ("megatron-145b", "megatron-530b", "megatron-1t")


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """The table's rows, each with `measured` and `predicted` seconds."""
    podsim = Podsim(tmp_path_factory.mktemp("training"))
    with open(MEASUREMENTS / "training.csv", newline="") as table:
        kept = [{**row, "model": MEASUREMENTS / row["model"] if "/" in row["model"] else row["model"]} for row in csv.DictReader(table)
                if not any(name in row["model"] for name in LEFT_OUT)]
    with open(podsim.folder / "kept.csv", "w", newline="") as table:
        writer = csv.DictWriter(table, kept[0].keys())
        writer.writeheader()
        writer.writerows(kept)
    results = podsim.json("validate kept.csv --rows")
    assert [result["measured"] for result in results] == [float(row["measured_time_s"]) for row in kept]
    return [{**result, **row} for row, result in zip(kept, results)]


def errors(rows):
    return [abs(row["predicted"] / row["measured"] - 1) for row in rows]


@pytest.mark.parametrize("on_tpus", [True, False])
def test_the_median_is_within_5_percent_and_nine_in_ten_within_15(rows, on_tpus):
    group = errors(row for row in rows if row["system"].startswith("tpu") == on_tpus)
    assert len(group) > 30
    assert statistics.median(group) <= 0.05
    assert statistics.quantiles(group, n=10, method="inclusive")[-1] <= 0.15


def test_megatron_on_a100_is_within_5_percent_on_average(rows):
    assert statistics.mean(errors(row for row in rows if row["source"] == "megatron-sc21")) <= 0.05


def test_the_layout_ranked_first_is_within_10_percent_of_the_best(rows):
    layouts_of = defaultdict(list)
    for row in rows:
        if row["source"] == "vtrain-multi":
            layouts_of[row["model"]].append(row)
    assert len(layouts_of) == 2
    for layouts in layouts_of.values():
        first = min(layouts, key=lambda row: row["predicted"])
        assert first["measured"] <= 1.1 * min(row["measured"] for row in layouts)


def test_llama_3_405b_gets_about_its_published_mfu(podsim):
    """41% on 16,384 H100s (arXiv:2407.21783). No constant was fitted to it."""
    result = podsim.one("train --model llama3-405b --seq-len 8192 --system h100:16384 --fsdp 128 --tp 8 "
                        "--pp 16 --vpp 4 --micro-batch 1 --batch 2048 --no-db")
    assert result["mfu"] == pytest.approx(0.41, rel=0.1)
    assert result["fits"] and result["engine"]["folded"]


def test_deepseek_v3_takes_about_its_published_time(podsim):
    """180,000 GPU-hours for a trillion tokens (arXiv:2412.19437). No constant was fitted to it, and
    its authors' pipeline has less of a bubble than 1F1B."""
    result = podsim.one("train --model deepseek-v3 --seq-len 4096 --system h100:2048 --pp 16 --ep 64 "
                        "--batch 15360 --dtype fp8 --no-db")
    assert result["time_s"] == pytest.approx(180e3 * 3600 / 2048 * 15360 * 4096 / 1e12, rel=0.3)

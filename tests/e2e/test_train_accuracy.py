"""Training steps against measurements/training.csv. The predictions are those that `make fit` wrote,
which test_fit.py holds to the program."""

import csv
import math
import re
import statistics
from collections import defaultdict

import pytest
from harness import ROOT

MEASUREMENTS = ROOT / "measurements"
TABLE = list(csv.DictReader((MEASUREMENTS / "training.csv").read_text().splitlines()))
WITH_EXPERTS = re.compile("deepseek|qwen3-30b|qwen3-235b|gpt-oss|mixtral|llama4|grok|kimi")


def predictions(key):
    """The table's rows that measured this, each with `measured`, `predicted` and `held_out`."""
    lines = (MEASUREMENTS / "held-out/train.csv").read_text().splitlines()[1:]
    written = [row for row in csv.DictReader(lines) if row["key"] == key]
    rows = [row for row in TABLE if row[f"measured_{key}"]]
    assert [float(row["measured"]) for row in written] == pytest.approx(
        [float(row[f"measured_{key}"]) for row in rows], rel=1e-3)
    return [{**row, **{column: float(values[column]) for column in ("measured", "predicted", "held_out")}}
            for row, values in zip(rows, written)]


@pytest.fixture(scope="module")
def rows():
    return predictions("time_s")


def errors(rows, column="predicted"):
    return [abs(row[column] / row["measured"] - 1) for row in rows]


def median_and_p90(errors):
    return statistics.median(errors), statistics.quantiles(errors, n=10, method="inclusive")[-1]


@pytest.mark.parametrize("on_tpus", [True, False])
def test_the_first_releases_sources_are_within_5_percent_and_nine_in_ten_within_15(rows, on_tpus):
    sources = re.compile(r"maxtext-|tpu-recipes-v..$|megatron|mosaic|nemo-25.11$|dgxc-24|vtrain")
    group = errors(row for row in rows if sources.match(row["source"]) and row["system"].startswith("tpu") == on_tpus)
    median, p90 = median_and_p90(group)
    assert len(group) > 30 and median <= 0.05 and p90 <= 0.15


def test_held_out_errors(rows):
    median, p90 = median_and_p90(errors(rows, "held_out"))
    assert median <= 0.062 and p90 <= 0.21
    median, p90 = median_and_p90(errors((row for row in rows if WITH_EXPERTS.search(row["model"])), "held_out"))
    assert median <= 0.12 and p90 <= 0.37
    assert statistics.median(errors(predictions("memory_bytes"), "held_out")) <= 0.1


def test_images_and_video_are_within_20_percent(rows):
    images = [row for row in rows if row["model"] in ("wan2.1-14b", "flux", "vit-b16")]
    assert len(images) == 15 and max(errors(images)) <= 0.2


def test_what_really_ran_with_full_recomputation_or_a_measured_memory_fits(podsim):
    """Of each model and source, the run with the most memory, or else the first. More micro-batches
    than two a stage take no more."""
    tightest = {}
    for row in sorted(TABLE, key=lambda row: -int(row["measured_memory_bytes"] or 0)):
        if row["recompute"] == "full" or row["measured_memory_bytes"]:
            tightest.setdefault((row["source"], row["model"]), row)
    for row in tightest.values():
        row = {**row, "model": MEASUREMENTS / row["model"] if "/" in row["model"] else row["model"]}
        options = [f"--{key}={value}" for key, value in row.items()
                   if value and key not in ("source", "command", "set", "note") and not key.startswith("measured")]
        settings = [f"--set={setting}" for setting in row["set"].split()]
        one_micro_batch_a_stage = math.prod(int(row[key] or 1) for key in ("dp", "fsdp", "pp", "micro-batch"))
        batch = min(int(row["batch"]), 2 * one_micro_batch_a_stage)
        options = [each for each in options if not each.startswith("--batch")] + [f"--batch={batch}"]
        assert podsim.one("train --no-db --network flow", *options, *settings)["fits"], row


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
    assert result["fits"]


def test_deepseek_v3_takes_about_its_published_time(podsim):
    """180,000 GPU-hours for a trillion tokens (arXiv:2412.19437). No constant was fitted to it."""
    result = podsim.one("train --model deepseek-v3 --seq-len 4096 --system h100:2048 --pp 16 --ep 64 "
                        "--batch 15360 --dtype fp8 --schedule dualpipe --mtp-layers 1 --no-db")
    assert result["time_s"] == pytest.approx(180e3 * 3600 / 2048 * 15360 * 4096 / 1e12, rel=0.2)

import itertools
import json
import os
import shlex
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from pytest import approx

from harness import BINARY, ROOT, plain_build_only

TINY = "layers: 4\nhidden: 1024\nheads: 4\nkv_heads: 4\nffn: 4096\nvocab: 4096\n"
JOB = "--model tiny.yaml --batch 4 --seq-len 512"
WHOLE_JOB = f"{JOB} --tokens 10B"
SLOW_LINKS = "--set link.bandwidth=2GB/s"
SERVING = "--model llama3-8b --input-len 256 --output-len 32 --count 300"


@pytest.fixture(autouse=True)
def tiny_model(podsim):
    podsim.write("tiny.yaml", TINY)


def leaves_room(memory):
    """The allocator's freed blocks are in `runtime_bytes`, and are few here."""
    return sum(memory.values()) - memory["capacity_bytes"] <= 0.92 * memory["capacity_bytes"]


def every_layout(podsim, system, options):
    """Every valid layout on four chips, by a sweep that knows nothing of the search."""
    runs = []
    for dp, fsdp, tp, pp, cp in itertools.product([1, 2, 4], repeat=5):
        if dp * fsdp * tp * pp * cp == 4:
            scenario = {"command": "train", "system": system, "model": "tiny.yaml", "batch": 4,
                        "seq-len": 512, "dp": dp, "fsdp": fsdp, "tp": tp, "pp": pp, "cp": cp,
                        "vpp": [1, 2] if pp == 2 else 1, "micro-batch": [1, 2, 4],
                        "recompute": ["none", "selective", "full"], **options}
            runs += podsim.json("sweep --no-db", podsim.write("all.json", json.dumps(scenario)),
                                code=None)
    return [run for run in runs if run.get("fits") and leaves_room(run["memory"])]


@pytest.mark.parametrize("system, setting", [
    ("switch:4", "link.bandwidth=2GB/s"), ("torus:2x2", "chip.hbm_capacity=500MB"),
    ("h100:4", "link.latency=5us")])
def test_plan_finds_what_trying_every_layout_finds(podsim, system, setting):
    runs = every_layout(podsim, system, {"set": dict([setting.split("=")])})
    assert len(runs) > 10
    for minimize, key in (("time", "time_s"), ("energy", "energy_j")):
        best = podsim.one(f"plan {JOB} --systems {system} --set {setting} --minimize {minimize}",
                          "--top 1 --no-db")
        assert best[key] <= 1.01 * min(run[key] for run in runs)
        assert best["search"]["unsettled"] == 0


def test_plans_are_ranked_stored_and_repeatable(podsim):
    plans = podsim.json(f"plan {WHOLE_JOB} --systems tpu-v5e,h100 --max-chips 4 --top 3")
    assert [plan["rank"] for plan in plans] == [1, 2, 3]
    assert [plan["total_cost"] for plan in plans] == sorted(plan["total_cost"] for plan in plans)
    assert len({(plan["system"], plan["chips"]) for plan in plans}) == 3
    assert podsim.query("SELECT digest FROM runs") == [(plan["digest"],) for plan in plans]
    assert podsim.query("SELECT count(*) FROM chip_stats") == [(sum(p["chips"] for p in plans),)]
    for plan in plans:
        again = podsim.one(shlex.join(shlex.split(plan["command_line"])[1:]))
        assert plan["fits"] and again["digest"] == plan["digest"]
        assert again["total_s"] == plan["total_s"]


def test_without_systems_the_current_ones_are_searched(podsim):
    plans = podsim.json(f"plan {WHOLE_JOB} --max-chips 1 --top 4 --effort quick")
    assert {plan["system"].split(":")[0] for plan in plans} == {
        "tpu-v5p", "tpu-v6e", "h100", "b200"}


def test_each_limit_moves_the_answer(podsim):
    search = f"plan {WHOLE_JOB} --systems switch --chips 1,2,4 --set link.bandwidth=20GB/s"
    one, two, four = podsim.json(search, "--top 3")
    assert [plan["chips"] for plan in (one, two, four)] == [1, 2, 4]

    def best(options):
        return podsim.one(search, "--top 1", options)["chips"]

    assert best("--minimize time") == 4
    assert best(f"--deadline {two['total_s'] * 1.001}s") == 2
    assert best(f"--deadline {two['total_s'] * 0.999}s") == 4
    assert best(f"--minimize time --budget {two['total_cost'] * 1.001}") == 2
    assert best("--minimize time --max-power 599W") == 1
    assert best("--minimize time --max-chips 3") == 2
    assert best(f"--deadline {two['total_s'] * 1.001}s --mtbf 10h") == 4


@pytest.mark.parametrize("start, deadline, end, days", [
    ("2027-01-30", "2027-03-01", "2027-03-01", 30), ("2027-01-30", "March", "2027-03-01", 30),
    ("2027-01-30", "2027-03", "2027-03-01", 30), ("2027-01-30", "Mar 2027", "2027-03-01", 30),
    ("2027-01-30", "March 15", "2027-03-15", 44), ("2027-01-30", "15/3/2027", "2027-03-15", 44),
    ("2027-12-01", "March", "2028-03-01", 91), ("2027-12-01", "29 Feb", "2028-02-29", 90),
    ("2027-01-30", "Feb 29", "2028-02-29", 395),
    ("2027-01-01", "Dec 31 23:00 -05:00", "2027-01-01T04:00:00Z", None),
])
def test_a_deadline_may_be_a_date(podsim, start, deadline, end, days):
    message = podsim.error(f"plan {JOB} --tokens 1000T --systems switch:1 --start {start}",
                           f"--deadline '{deadline}'", code=1)
    assert f"The deadline is {end}," in message
    assert not days or f"the limit of {days} days" in message


@pytest.mark.parametrize("deadline", ["April 31", "February 30 2027", "March 32"])
def test_a_day_that_no_month_has_is_refused(podsim, deadline):
    assert "cannot tell when" in podsim.error(f"plan {WHOLE_JOB} --systems switch:1 --deadline '{deadline}'")


def test_tomorrow_without_a_year_is_not_a_year_away(podsim):
    tomorrow = datetime.now(timezone.utc).date() + timedelta(days=1)
    assert f"{tomorrow} is not after the start" in podsim.error(
        f"plan {WHOLE_JOB} --systems switch:1 --deadline '{tomorrow:%b %d}'")


def test_a_date_without_a_start_gives_runs_that_can_be_repeated(podsim):
    def tomorrow():
        return str(datetime.now(timezone.utc).date() + timedelta(days=1))

    search = f"plan {WHOLE_JOB} --systems switch:1 --top 1 --deadline 2199-01-01"
    before, plan, after = tomorrow(), podsim.one(search, ranks=2), tomorrow()
    (scenario,), = podsim.query("SELECT scenario FROM runs")
    assert json.loads(scenario)["start"] in (before, after)
    again = podsim.one(plan["command_line"].removeprefix("podsim "))
    assert again["finish_date"] == plan["finish_date"] is not None
    assert "--start sets another" in " ".join(podsim.run(search).stdout.split())


def test_listed_plans_have_their_samples(podsim):
    search = f"plan {JOB} --systems switch:4 {SLOW_LINKS} --top 2"
    sampled = podsim.json(search, "--sample 1ms")
    assert podsim.query("SELECT sum(bytes) FROM link_samples GROUP BY run_id") == [
        (plan["link_bytes"],) for plan in sampled]
    assert [(plan["rank"], plan["digest"]) for plan in sampled] == [
        (plan["rank"], plan["digest"]) for plan in podsim.json(search)]


@pytest.mark.parametrize("limits, binding, nearest", [
    ("--deadline 1s", "--deadline", "switch:4"),
    ("--budget 0.01 --deadline 9d", "--budget", "switch:1"),
    ("--max-power 1W", "--max-power", "switch:1")])
def test_an_impossible_plan_names_the_limit_and_the_nearest(podsim, limits, binding, nearest):
    run = podsim.run(f"plan {WHOLE_JOB} --systems switch --max-chips 4 --json", limits, code=1)
    assert f"{binding} binds" in run.stderr and f"nearest is {nearest}" in run.stderr
    assert run.stdout == ""


def test_the_nearest_keeps_the_limits_that_it_can(podsim):
    search = f"plan {WHOLE_JOB} --systems switch --chips 1,2"
    deadline_s = podsim.one(search, "--minimize time --top 1")["total_s"] * 1.001
    message = podsim.error(search, f"--deadline {deadline_s}s --budget 0.01", code=1)
    assert "--budget binds" in message and "nearest is switch:2" in message


def test_nothing_is_advised_that_does_not_fit(podsim):
    search = "plan --model llama3-70b --batch 8 --systems h100 --max-chips 8"
    assert "fits in memory" in podsim.error(search, code=1)


def test_shapes_twists_and_slices_are_searched(podsim):
    podsim.run(f"plan {JOB} --batch 128 --systems tpu-v4 --chips 128 --top 9",
               "--fsdp 64 --micro-batch 1")
    (notes,), = podsim.query("SELECT notes FROM runs WHERE id = 1")
    assert {candidate["system"] for candidate in json.loads(notes)["candidates"]} == {
        "tpu-v4:4x4x8", "tpu-v4:4x4x8:twisted", "tpu-v4:4x4x4 x 2"}


def test_less_effort_simulates_less(podsim):
    search = f"plan {JOB} --systems switch:4 {SLOW_LINKS} --top 1 --effort"
    quick, full = podsim.one(search, "quick"), podsim.one(search, "full")
    assert quick["search"]["simulated"] == 1 < full["search"]["simulated"]
    assert quick["search"]["unsettled"] > 0 and full["time_s"] <= quick["time_s"]


def test_ranks_change_nothing(podsim):
    def comparable(plans):
        return [{**plan, "engine": None, "run_id": None} for plan in plans]

    search = f"plan {WHOLE_JOB} --systems tpu-v5e,h100 --max-chips 4"
    assert comparable(podsim.json(search, ranks=3)) == comparable(podsim.json(search))
    sums = podsim.query("SELECT sum(bytes) FROM link_stats JOIN runs ON id = run_id GROUP BY study")
    assert sums[0] == sums[1]


def test_text_leads_with_the_conclusion_and_gives_prices(podsim):
    text = podsim.run(f"plan {WHOLE_JOB} --systems switch,h100 --max-chips 2").stdout
    assert text.startswith("For the least cost, take ")
    for part in ("percentile", "podsim train --model", "trade-off", "6.88 USD a chip-hour"):
        assert part in text


def test_serving_plan_is_the_cheapest_that_meets_the_targets(podsim):
    load = f"{SERVING} --rate 30"
    runs = [podsim.one(f"infer {load} --system switch:{chips} --tp {tp} --pp {pp} --no-db")
            for chips in (1, 2, 4) for tp in (1, 2, 4) for pp in (1, 2) if chips % (tp * pp) == 0]
    good = [run for run in runs if not run["overloaded"]
            and run["ttft_p99_s"] <= 0.5 and run["tpot_p99_s"] <= 0.02]
    assert 0 < len(good) < len(runs)
    best = podsim.one(f"plan {load} --ttft 500ms --tpot 20ms --top 1",
                      "--systems switch --chips 1,2,4")
    assert best["meets_targets"]
    cheapest = min(run["cost_per_million_tokens"] for run in good)
    assert best["cost_per_million_tokens"] <= 1.01 * cheapest


def test_a_short_burst_that_comes_faster_than_its_rate_rules_no_layout_out(podsim):
    load = ("--model llama3-8b --input-len 512 --output-len 4 --max-batch 8 --rate 1 --count 10 "
            f"--burstiness 5 --seed 2 {SLOW_LINKS} --no-db")
    runs = [podsim.one(f"infer {load} --system switch:4 --tp {tp} --pp {pp}")
            for tp, pp in ((1, 1), (1, 2), (2, 1), (2, 2), (4, 1))]
    best = podsim.one(f"plan {load} --systems switch:4 --top 1")
    assert best["requests_per_s"] == max(run["requests_per_s"] for run in runs) > 2


def test_a_recommender_is_priced_by_its_queries(podsim):
    search = "plan --model dlrm --rate 2000 --burstiness 0 --count 2000 --systems h100:1"
    per_million = 6.88 / 3600 / 2000 * 1e6
    cost = podsim.one(search)["cost_per_million_queries"]
    assert cost == approx(per_million, rel=0.001)
    assert f"{cost:.3f} USD a million queries" in podsim.run(search).stdout


@pytest.mark.parametrize("limits, binding", [
    ("--rate 1000", "--rate"), ("--rate 1 --tpot 1us", "--tpot"),
    ("--rate 1 --ttft 1us", "--ttft"), ("--rate 1 --budget 0.5", "--budget")])
def test_an_impossible_serving_plan(podsim, limits, binding):
    message = podsim.error(f"plan {SERVING} --systems switch --max-chips 2", limits, code=1)
    assert f"{binding} binds" in message


@pytest.mark.parametrize("options, message", [
    ("--systems h100 --deadline 1d", "add --tokens"),
    *((f"--systems h100 --tokens 1T --deadline {when}", "cannot tell when")
      for when in ("30", "1.5", "2027", "03/04/2027", "soon", "'30 Feb'")),
    ("--systems h100 --tokens 1T --deadline 0s", "more than zero"),
    ("--systems h100 --tokens 1T --deadline 2001-01-01", "not after the start"),
    ("--systems h100 --rate 3", "one at a time"),
    ("--systems h1000", "did you mean 'h100'"),
    ("--systems h100 --tokens 1T --start soon", "--start"),
    ("--systems h100 --tokens 1T --mtbf 1s --max-chips 2", "never finish"),
    ("--systems tpu-v1", "has no price"),
    ("--systems h100,h100", "named twice"),
    ("--systems h100 --chips 8,16 --max-chips 4", "below all of --chips"),
    ("--systems h100:8 --max-chips 4", "no size up to 4"),
    ("--systems h100 --set a100:cost.chip_hour=1", "not among --systems"),
    ("--systems h100,a100 --set a100:cost.currency=EUR", "exchange_rate"),
    ("--systems h100 --max-chips 2 --model nonsense", "nonsense"),
])
def test_bad_plans(podsim, options, message):
    assert message in podsim.error(f"plan {JOB}", options)


@plain_build_only
def test_the_mixed_fleet_example_adds_up(podsim):
    text = subprocess.run([ROOT / "examples" / "mixed-fleet.sh"], cwd=podsim.folder, check=True,
                          env={**os.environ, "PODSIM": str(BINARY)}, capture_output=True,
                          text=True).stdout
    trains, serves = (json.loads(result) for result, in
                      podsim.query("SELECT result FROM runs", db="mixed-fleet.db"))
    assert trains["system"].startswith("tpu") and not serves["system"].startswith("tpu")
    year = serves["cost"] / serves["time_s"] * 365 * 86400
    assert float(text.split()[-2].replace(",", "")) == approx(trains["total_cost"] + year, abs=1)

"""The one search, against layouts that are written by hand and swept without it."""

import itertools
import json
import os
import random
import shlex

import pytest
from pytest import approx

from harness import plain_build_only

WITHIN = 1.02
SEEDS = range(int(os.environ.get("PODSIM_SEEDS", 6)))
FAMILIES = ["h100:16", "tpu-v5e:2x4", "switch:8", "tpu-v5p:2x2x1 --slices 2", "torus:2x2x2", "a100:8",
            "gb200-nvl72:8", "dragonfly:2x2x2"]
SHAPE = "layers: {layers}\nhidden: {hidden}\nheads: 8\nkv_heads: 4\nffn: {ffn}\nvocab: 8192\n"
EXPERTS = "experts: 8\nexperts_per_token: 2\n"


def flags_of(options):
    return " ".join(f"--{name} {value}" for name, value in options.items())


def sweep(podsim, command, system, grid, options):
    """The valid runs of each row of the grid, whose values may be lists."""
    name, *slices = system.split(" --slices ")
    runs = []
    for row in grid:
        scenario = {"command": command, "system": name, "slices": int(*slices or [1]), **options, **row}
        runs += podsim.json("sweep --no-db", podsim.write("grid.json", json.dumps(scenario)), code=None)
    return [run for run in runs if "layout" in run]


def repeat(podsim, run):
    return podsim.one(shlex.join(shlex.split(run["command_line"])[1:]), "--no-db")


@pytest.mark.parametrize("job, by_hand", [
    ("--model llama3-70b --system tpu-v5p:8x8x8 --slices 2 --batch 1024 --set network.oversubscription=16",
     ["--dp 2 --fsdp 512", "--dp 2 --fsdp 128 --tp 4", "--fsdp 128 --tp 4 --pp 2 --vpp 10"]),
    ("--model qwen3-30b-a3b --system b200:256 --batch 2048 --seq-len 4096",
     ["--ep 8", "--fsdp 8 --ep 8", "--ep 16"])])
def test_no_textbook_layout_trains_faster(podsim, job, by_hand):
    runs = [podsim.one("train --no-db", job, layout) for layout in by_hand]
    pick = podsim.one("train --no-db", job)
    assert pick["fits"] and pick["time_s"] <= WITHIN * min(run["time_s"] for run in runs if run["fits"])


@plain_build_only
def test_infer_chooses_for_its_targets(podsim):
    job = "infer --no-db --model llama3-70b --system h100:8 --ttft 1s --tpot 20ms"
    pick = podsim.one(job)
    assert pick["max_rate_per_s"] >= podsim.one(job, "--tp 8")["max_rate_per_s"]
    assert podsim.one(job, pick["layout_options"])["max_rate_per_s"] == pick["max_rate_per_s"]


@plain_build_only
@pytest.mark.parametrize("load, system, by_hand", [
    ("--model llama3-70b --rate 20 --ttft 1s --tpot 40ms", "tpu-v6e", "2x4 --slices 5 --tp 8"),
    ("--model deepseek-v3 --dtype fp8 --rate 50 --input-len 2000 --output-len 500 --ttft 2s --tpot 50ms",
     "b200", "48 --tp 8")])
def test_no_textbook_deployment_is_cheaper(podsim, load, system, by_hand):
    pick = podsim.one(f"plan --no-db --top 1 {load} --systems {system}")
    hand = podsim.one(f"infer --no-db {load} --system {system}:{by_hand}")
    assert pick["cost_per_million_tokens"] <= WITHIN * hand["cost_per_million_tokens"]
    assert pick["meets_targets"] and repeat(podsim, pick)["ttft_p99_s"] == pick["ttft_p99_s"]


def random_job(podsim, seed):
    draw = random.Random(seed)
    has_experts = draw.random() < 0.35
    hidden = draw.choice([1024, 4096])
    podsim.write("m.yaml", SHAPE.format(layers=draw.choice([2, 4]), hidden=hidden, ffn=4 * hidden)
                 + EXPERTS * has_experts)
    options = {"model": "m.yaml", "batch": draw.choice([4, 8, 16]), "seq-len": draw.choice([512, 4096])}
    return FAMILIES[seed % len(FAMILIES)], options, draw.choice([3, 20, 100]), has_experts


@pytest.mark.parametrize("seed", SEEDS)
def test_a_training_pick_is_near_the_best_of_all(podsim, seed):
    system, options, link_GBps, has_experts = random_job(podsim, seed)
    job = f"train --no-db --system {system} {flags_of(options)} --set link.bandwidth="
    pick = podsim.one(f"{job}{link_GBps}GB/s")
    degrees = [1, 2, 4, 8, 16]
    grid = [{"tp": degrees[:4], "fsdp": degrees, "cp": degrees[:3], "pp": pp, "vpp": vpp,
             "ep": degrees[:4] if has_experts else 1, "micro-batch": degrees}
            for pp, vpp in ((1, 1), ([2, 4], [1, 2]))]
    runs = sweep(podsim, "train", system, grid, {**options, "set": {"link.bandwidth": f"{link_GBps}GB/s"}})
    roomy = [run["time_s"] for run in runs if run["memory_bytes"] <= 0.92 * run["memory"]["capacity_bytes"]]
    assert len(roomy) > 10 and pick["time_s"] <= WITHIN * min(roomy)
    assert podsim.one(f"{job}{1.5 * link_GBps}GB/s")["time_s"] <= WITHIN * pick["time_s"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_serving_pick_is_near_the_best_of_all(podsim, seed):
    draw = random.Random(seed)
    system = ["h100:4", "tpu-v6e:2x2", "switch:4", "a100:8", "tpu-v5e:2x4"][seed % 5]
    options = {"model": draw.choice(["llama3-8b", "qwen3-30b-a3b"]), "count": 400,
               "input-len": draw.choice([128, 2048]), "output-len": draw.choice([16, 64])}
    options |= [{"concurrency": draw.choice([2, 64])}, {"rate": draw.choice([2, 10])},
                {"ttft": "500ms", "tpot": draw.choice(["15ms", "40ms"])}][seed % 3]
    pick = podsim.one(f"infer --no-db --system {system}", flags_of(options))
    grid = [{"tp": [1, 2, 4, 8], "pp": [1, 2], "ep": [1, 4] if "a3b" in options["model"] else 1}]
    runs = sweep(podsim, "infer", system, grid, options)
    if "ttft" in options:
        assert pick["max_rate_per_s"] * WITHIN >= max(run["max_rate_per_s"] for run in runs)
    else:
        assert pick["latency_s"] <= WITHIN * min(run["latency_s"] for run in runs if not run["overloaded"])


@pytest.mark.parametrize("job", ["train --batch 16 --seq-len 1024", "train --seq-len 1024",
                                 "infer --rate 5 --count 200 --tpot 30ms"])
def test_compare_agrees_with_the_command_on_any_threads(podsim, job):
    job += " --model llama3-8b --no-db"
    for point in podsim.json("compare", job, "--systems h100:16,tpu-v5p:2x2x2"):
        for how in ("--threads 1", "--threads 3 --fold off"):
            alone = podsim.one(job, "--system", point["system"], how)
            assert (alone["layout_options"], alone["digest"]) == (point["layout_options"], point["digest"])
        assert repeat(podsim, point)["digest"] == point["digest"]


def test_more_systems_never_make_a_plan_worse(podsim):
    podsim.write("m.yaml", SHAPE.format(layers=4, hidden=2048, ffn=8192))
    job = "plan --no-db --top 1 --model m.yaml --tokens 20B --batch 16 --seq-len 2048 --max-chips 16 --deadline 9h"
    systems = ["tpu-v5e", "h100", "tpu-v5p"]
    alone = {name: podsim.one(job, "--systems", name)["total_cost"] for name in systems}
    for some in [*itertools.combinations(systems, 2), systems]:
        assert podsim.one(job, "--systems", ",".join(some))["total_cost"] <= WITHIN * min(map(alone.get, some))


def test_the_stack_limits_what_is_chosen(podsim):
    """Over links this slow only a pipeline pays, and its bubble is what a schedule can shrink."""
    podsim.write("m.yaml", SHAPE.format(layers=4, hidden=4096, ffn=16384))
    job = "train --no-db --model m.yaml --system h100:4 --batch 8 --seq-len 2048 --set link.bandwidth=2GB/s"
    titan = podsim.one(job, "--stack torchtitan")
    assert titan["layout"]["schedule"] != "1f1b" == podsim.one(job)["layout"]["schedule"]
    assert titan["time_s"] < podsim.one(job, "--stack torchtitan --schedule 1f1b")["time_s"]


def test_only_as_many_layers_are_recomputed_as_must_be(podsim):
    podsim.write("m.yaml", SHAPE.format(layers=16, hidden=2048, ffn=8192))
    job = "train --no-db --model m.yaml --system a100:1 --batch 1 --seq-len 16384 --stack megatron"
    job += f" --set chip.hbm_capacity={podsim.one(job, '--recompute none')['memory_bytes'] * 0.8:.0f}"
    pick = podsim.one(job)
    assert pick["fits"] and 0 < pick["layout"]["recompute_layers"] < 16
    assert pick["time_s"] < podsim.one(job, "--recompute full")["time_s"]


def test_with_no_load_infer_tells_what_it_carries_when_full(podsim):
    job = "infer --no-db --model llama3-8b --system h100:2 --output-len 64"
    idle = podsim.one(job)
    crowded = podsim.one(job, idle["layout_options"], "--concurrency 2000")
    assert idle["output_per_s_when_full"] == approx(crowded["output_tokens_per_s"], rel=0.05)
    assert idle["cost_per_million_when_full"] == approx(crowded["cost_per_million_tokens"], rel=0.05)
    assert "full, it serves" in idle["answer"] and "output_per_s_when_full" not in crowded


def test_a_plan_keeps_to_a_usual_batch_and_one_screen(podsim):
    job = "plan --no-db --model llama3-8b --tokens 1T --systems h100,tpu-v5p,b200 --chips 256,512 --effort quick"
    plans = podsim.json(job)
    assert {plan["batch"] * plan["seq_len"] for plan in plans} == {4 * 2**20}
    assert "With no --batch" in plans[0]["answer"] and repeat(podsim, plans[1])["digest"] == plans[1]["digest"]
    text = podsim.run(job).stdout
    assert len(text.splitlines()) <= 32 and text.count("Assumptions") == 1


@pytest.mark.parametrize("study", ["plan", "compare train"])
def test_a_gap_within_the_error_is_too_close_to_call(podsim, study):
    job = f"{study} --no-db --model llama3-8b --batch 16 --chips 8 --systems a100,h100 --effort quick"
    costs = {run["system"]: run["cost_per_million_tokens"] / run["chip_hour"] for run in podsim.json(job)[::-1]}
    for ratio, is_close in ((1.03, True), (3, False)):
        price = ratio * costs["h100:8"] / costs["a100:8"]
        first = podsim.json(job, f"--set h100:cost.chip_hour=1 --set a100:cost.chip_hour={price}")[0]
        assert first["too_close_to_call"] == ("too close to call" in first["answer"]) == is_close


def test_nothing_is_called_infeasible_without_proof(podsim):
    job = "plan --no-db --model llama3-8b --output-len 16 --count 100 --rate 1 --systems h100:1 --tpot"
    # Reading 14 GB of weights at 3.35 TB/s takes 4.2 ms, and no engine gets all of that.
    assert "nothing is feasible" in podsim.error(job, "4ms", code=1)
    unproved = podsim.error(job, "4.5ms", code=1)
    assert "nothing is feasible" not in unproved and "--tpot binds" in unproved


def test_what_ifs_keep_the_layout_and_show_a_new_choice_apart(podsim):
    podsim.write("m.yaml", SHAPE.format(layers=4, hidden=4096, ffn=16384))
    job = "train --model m.yaml --system h100:4 --batch 4 --seq-len 2048"
    slow = "--set link.bandwidth=3GB/s"
    base = podsim.one(job, slow)
    (row,) = [row for row in podsim.one("explain")["what_if"] if row["change"] == "double link bandwidth"]
    assert row["time_s"] == podsim.one(job, row["options"], base["layout_options"])["time_s"]
    again = podsim.one(job, row["options"])
    assert row["chosen_again"]["layout_options"] == again["layout_options"] != base["layout_options"]
    assert row["chosen_again"]["speedup"] == approx(row["time_s"] / again["time_s"])
    faulted = podsim.one(job, slow, "--fault chip1=50%")
    assert faulted["layout_options"] == base["layout_options"]


@pytest.mark.parametrize("pools", ["", "--prefill-chips 32"])
def test_some_replicas_stand_for_many(podsim, pools):
    job = f"infer --no-db --model llama3-8b --system h100:96 --tp 1 --input-len 64 --output-len 128 {pools}"
    job += f" --rate {0.9 * podsim.one(job, '--rate 1 --count 1')['capacity_per_s']:.0f}"
    some = podsim.one(job)
    whole = podsim.one(job, f"--count {some['requests']}")
    assert 4 <= some["sampled_replicas"] <= 64 and "estimated from" in some["answer"]
    assert "sampled_replicas" not in whole and "estimated" not in whole["answer"]
    for key in ("time_s", "requests_per_s", "output_tokens_per_s", "input_tokens_per_s", "latency_s",
                "utilization", "cache_use", "cost_per_million_tokens"):
        assert some[key] == approx(whole[key], rel=0.03), key


SHORT = "infer --no-db --model llama3-8b --tp 1 --input-len 128 --output-len 64"


@pytest.mark.parametrize("chips, is_in_the_tail", [(32, True), (128, False)])
def test_a_struck_replica_counts_once_in_a_sample(podsim, chips, is_in_the_tail):
    """At half speed it serves 1.6% of the requests on 32 chips, and 0.4% on 128."""
    job = f"{SHORT} --system h100:{chips} --concurrency {160 * chips} --fault chip21=50%"
    job += " --ttft 9s" * is_in_the_tail  # for a loop that is long enough to be sampled
    some = podsim.one(job)
    whole = podsim.one(job.replace(" --ttft 9s", ""), f"--count {some['requests']}")
    assert some["sampled_replicas"] <= chips / 2
    assert (some["tpot_p99_s"] > 1.3 * some["tpot_p50_s"]) == is_in_the_tail
    for key in ("requests_per_s", "tpot_s", "tpot_p99_s", "latency_s", "busy"):
        assert some[key] == approx(whole[key], rel=0.02), key


def test_the_cache_of_a_struck_replica_counts_once_in_a_sample(podsim):
    # Its requests go on long after the others have ended.
    job = "infer --no-db --model llama3-8b --system h100:64 --tp 1 --rate 1200 --fault chip3=1%"
    some = podsim.one(job)
    whole = podsim.one(job, f"--count {some['requests']}")
    assert "sampled_replicas" in some
    assert some["cache_use"] == approx(whole["cache_use"], rel=0.05)


def test_a_sample_finds_shared_links_as_crowded_as_all_do(podsim):
    job = ("infer --no-db --model llama3-8b --system h100:128 --tp 1 --prefill-chips 80 --output-len 128"
           " --set network.switch_ports=16 --set network.oversubscription=")
    rate = f"--rate {0.9 * podsim.one(job + '16 --count 1')['transfer_capacity_per_s']:.0f}"
    some, idle = podsim.one(job + "16", rate), podsim.one(job + "1", rate)
    whole = podsim.one(job + "16", rate, f"--count {some['requests']}")
    assert "sampled_replicas" in some and some["binding_pool"] == "transfer"
    assert whole["cache_transfer_s"] > 3 * idle["cache_transfer_s"]
    assert some["cache_transfer_s"] == approx(whole["cache_transfer_s"], rel=0.3)


@pytest.mark.parametrize("chip, pool", [(0, "decode"), (7, "decode"), (40, "prefill")])
def test_a_slow_chip_costs_its_pool_just_its_own_share(podsim, chip, pool):
    job = f"{SHORT} --system h100:64 --stack ideal --prefill-chips 32 --count 1"
    healthy, faulted = podsim.one(job), podsim.one(job, f"--fault chip{chip}=50%")
    for name in ("prefill", "decode"):
        key = f"{name}_capacity_per_s"
        assert faulted[key] == approx(healthy[key] * (31.5 / 32 if name == pool else 1), rel=1e-6)


@pytest.mark.parametrize("job, clients", [
    ("qwen3-30b-a3b --system h100:8 --tp 1 --ep 8 --output-len 1 --jitter 5%", 256),
    ("llama3-8b --system h100:1 --tp 1 --prefix-hit 100% --output-len 255", 800),
])
def test_capacity_is_what_a_long_queue_gets_though_requests_end_in_bunches(podsim, job, clients):
    run = podsim.one(f"infer --no-db --model {job} --concurrency {clients} --count {100 * clients}")
    assert run["capacity_per_s"] == approx(run["requests_per_s"], rel=0.01)


@pytest.mark.parametrize("system", ["h100:256 --fault nic1=50%", "tpu-v5p:8x16x16"])
@pytest.mark.parametrize("clients", [3, 40])
def test_transfers_timed_at_few_sizes_hold_between_them(podsim, system, clients):
    job = f"infer --no-db --model llama3-8b --system {system} --tp 16 --prefix-hit 100% --output-len 8"
    clients *= podsim.one(job)["layout"]["replicas"]
    assert podsim.one(job, f"--concurrency {clients} --count {clients}")["step_error"] < 0.03


def test_a_short_run_meets_its_targets_below_its_highest_rate_too(podsim):
    """Near the capacity this one ends before its batches have grown, and so meets them again."""
    job = "infer --no-db --model gpt-oss-120b --system b200:4 --tp 1 --count 3000 --ttft 2s --tpot 80ms"
    highest = podsim.one(job)["max_rate_per_s"]
    assert all(podsim.one(job, f"--rate {share * highest}")["meets_targets"] for share in (0.5, 0.7))


@plain_build_only
@pytest.mark.parametrize("job, by_hand", [
    ("llama3-8b --system h100:4 --output-len 64 --count 3000 --ttft 500ms --tpot 80ms", "--tp 1"),
    ("gpt-oss-120b --system b200:4 --input-len 256 --output-len 64 --count 3000 --ttft 2s --tpot 20ms",
     "--tp 1 --ep 2 --prefill-chips 2 --prefill-tp 1 --step-tokens 32768"),
    ("qwen3-235b-a22b --system gb200-nvl72:1152 --ttft 2s --tpot 50ms",
     "--tp 1 --ep 8 --prefill-chips 768 --prefill-tp 1 --prefill-ep 4"),
])
def test_a_wrong_estimate_hides_no_better_deployment(podsim, job, by_hand):
    job = f"infer --no-db --model {job}"
    assert WITHIN * podsim.one(job)["max_rate_per_s"] >= podsim.one(job, by_hand)["max_rate_per_s"]


def test_the_highest_rate_is_no_lower_than_one_that_meets_the_targets(podsim):
    job = "infer --no-db --model llama3-8b --system h100:1 --tp 1 --count 500 --ttft 1000s --tpot 1s"
    rate = 0.999 * podsim.one(job)["capacity_per_s"]
    run = podsim.one(job, f"--rate {rate}")
    assert run["meets_targets"] and run["max_rate_per_s"] >= run["offered_per_s"]


@plain_build_only
def test_a_large_deployment_splits_its_pools_too(podsim):
    job = "infer --no-db --model llama3-70b --system b200:288 --ttft 2s --tpot 50ms"
    by_hand = podsim.one(job, "--tp 2 --prefill-chips 192 --prefill-tp 1")
    assert WITHIN * podsim.one(job)["max_rate_per_s"] >= by_hand["max_rate_per_s"]

"""Engines, paging, prefix caches, split pools, speculation and wide expert parallelism in infer."""

import json
import random
from statistics import mean

import pytest
from pytest import approx

from harness import sample
from test_infer import (EXPERTS, FIXED_STEPS, FREE_COMPUTE, FREE_LINKS, FREE_MEMORY, HIDDEN,
                        LAYER_WEIGHTS, LAYERS, ONE_PROMPT, STEP_S, TOKEN_CACHE, VOCAB, infer,
                        write_log)

assert infer  # a fixture
FREE_CHIPS = f"{FREE_MEMORY} {FREE_COMPUTE}"
BLOCK = 512


def room_for(infer, tokens, options="--system torus:1"):
    """The options that leave each chip room for the KV cache of so many tokens."""
    weights_bytes = infer(options, ONE_PROMPT)["weights_bytes"]
    return f"--memory-fraction 100% --set chip.hbm_capacity={weights_bytes + tokens * TOKEN_CACHE}"


def stack(podsim, **keys):
    return "--stack", podsim.write("engine.yaml", "".join(f"{k}: {v}\n" for k, v in keys.items()))


@pytest.mark.parametrize("keys, ttft_s, tpot_s", [
    (dict(host_step="3ms", host_request="1ms"), 0.007, 0.007),
    (dict(host_step="8ms", host_hidden="75%"), 0.008, 0.008),
    (dict(front_end="5ms", front_end_token="1ms", host_step="1ms"), 0.016, 0.001),
])
def test_the_host_takes_what_its_stack_says(podsim, infer, keys, ttft_s, tpot_s):
    result = infer("--system torus:1 --input-len 10 --output-len 5 --concurrency 4 --count 4",
                   FREE_CHIPS, *stack(podsim, **keys))
    assert (result["ttft_s"], result["tpot_s"]) == approx((ttft_s, tpot_s), rel=1e-3)


def test_a_hidden_host_costs_nothing_beside_a_longer_step(podsim, infer):
    load = "--system torus:1 --input-len 10 --output-len 5 --count 1"
    bare, hidden, exposed = (infer(load, *stack(podsim, host_step=time, host_hidden=share))["tpot_s"]
                             for time, share in (("0s", "0%"), ("0.1ms", "100%"), ("0.1ms", "0%")))
    assert hidden == bare and exposed == approx(bare + 1e-4)


def test_only_steps_with_prompts_wait_for_launches(podsim, infer):
    load = "--system torus:1 --input-len 10 --output-len 5 --count 1", FREE_CHIPS
    shallow, deep = (infer(*load, *stack(podsim, launch="1ms"), layers=n) for n in (8, 16))
    assert 1.9 < deep["ttft_s"] / shallow["ttft_s"] < 2 and deep["tpot_s"] < 1e-6


def test_the_engine_and_not_the_chip_orders_the_prompts(podsim):
    for system in "h100:1", "tpu-v5p:1":
        load = f"infer --model llama3-8b --system {system} --count 1 --max-batch 2 --no-db --stack"
        assert "mixed" in podsim.run(load, "vllm:2025-06").stdout
        assert "prompts first" in podsim.run(load, "sglang").stdout
    assert "vllm" in podsim.error(load, "vlm")


def test_eight_gpus_decode_faster_than_one(podsim):
    times_s = [podsim.one(f"infer --model gpt-oss-120b --system b200:{n} --tp {n} --concurrency 4",
                          "--count 4 --max-batch 4 --no-db")["tpot_s"] for n in (1, 8)]
    assert times_s[1] < times_s[0]


def test_the_engines_all_reduce_is_two_direct_sends(podsim, infer):
    load = "--system h100:8 --tp 8 --input-len 1 --output-len 1 --count 1"
    library, quick, slower, limited = (
        infer(load, *stack(podsim, all_reduce_latency=latency, all_reduce_limit=limit))["ttft_s"]
        for latency, limit in (("0us", "1MB"), ("1us", "1MB"), ("2us", "1MB"), ("1us", "1KB")))
    assert quick < library == limited
    assert slower - quick == approx((2 * LAYERS + 1) * 1e-6, rel=1e-3)


def test_ironwood_serves_faster_than_v5p(podsim):
    v5p, v7x = (podsim.one(f"infer --model llama3-70b --system {system}:4 --tp 4 --input-len 4000",
                           "--concurrency 32 --count 32 --max-batch 32 --no-db")
                for system in ("tpu-v5p", "tpu-v7x"))
    assert v7x["output_tokens_per_s"] > 2 * v5p["output_tokens_per_s"]


@pytest.mark.parametrize("network", ["chunk", "flow"])
def test_pools_that_do_not_line_up_with_a_rack_run_at_the_fidelity_asked(podsim, network):
    load = f"infer --model llama3-8b --tp 8 --count 1 --max-batch 1 --no-db --network {network} --system"
    split, whole = podsim.one(load, "gb200-nvl72:12 --prefill-chips 4"), podsim.one(load, "gb200-nvl72:8")
    assert split["network"] == network and split["tpot_s"] == approx(whole["tpot_s"], rel=0.03)


def paged_reference(requests, room_tokens):
    """Times to the last token and the count of preemptions, by one plain step after another."""
    now, ends, preemptions, running = 0.0, [], 0, []
    waiting = [dict(at=at, tokens=prompt, left=answer) for at, prompt, answer in requests]
    while waiting or running:
        now = now if running else max(now, waiting[0]["at"])
        admits = True
        while len(running) > 1 and sum(r["tokens"] + 1 for r in running) > room_tokens:
            waiting.insert(0, running.pop())
            preemptions, admits = preemptions + 1, False
        needed = sum(r["tokens"] + 1 for r in running)
        while admits and waiting and waiting[0]["at"] <= now and needed + waiting[0]["tokens"] + 1 <= room_tokens:
            running.append(waiting.pop(0))
            needed += running[-1]["tokens"] + 1
        now += STEP_S
        for request in running:
            request["tokens"] += 1
            request["left"] -= 1
        ends += [now - r["at"] for r in running if not r["left"]]
        running = [r for r in running if r["left"]]
    return ends, preemptions


def test_paging_and_preemption_match_the_reference(podsim, infer):
    draw = random.Random(2)
    requests = sorted((draw.uniform(0, 60) * bool(i), draw.randint(1, 200), draw.randint(1, 300))
                      for i in range(200))
    result = infer(FIXED_STEPS, room_for(infer, 1000), "--requests", write_log(podsim, requests))
    ends, preemptions = paged_reference(requests, 1000)
    assert result["preemptions"] == preemptions > 20
    assert result["latency_s"] == approx(mean(ends), rel=1e-4)


def test_a_cache_that_grows_runs_more_at_once_than_one_that_reserves(podsim, infer):
    load = FIXED_STEPS, room_for(infer, 4000), "--input-len 100 --output-len 900 --concurrency 30 --count 60"
    paged, reserved = infer(*load), infer(*load, *stack(podsim, reserved_output="100%"))
    assert (reserved["peak_running"], reserved["preemptions"]) == (4, 0)
    assert paged["peak_running"] == 30 and paged["time_s"] < reserved["time_s"]


def test_a_window_bounds_what_a_request_holds(infer):
    load = FIXED_STEPS, room_for(infer, 1000), "--input-len 50 --output-len 900 --concurrency 10 --count 10"
    result = infer(*load, sliding_window=100)
    assert result["preemptions"] == 0 and result["cache_use_peak"] == approx(1, abs=0.011)


def hashed_log(podsim, prompts, gap_s=1.0, answer=2):
    return "--requests", podsim.write("log.jsonl", "".join(
        json.dumps(dict(arrival_s=i * gap_s, input_length=len(blocks) * BLOCK, output_length=answer,
                        hash_ids=blocks)) + "\n" for i, blocks in enumerate(prompts)))


def shared_tokens(prompts):
    """Of (tokens, hashes), with caches that never forget."""
    seen, found = set(), 0
    for tokens, hashes in prompts:
        prefixes = [tuple(hashes[:n + 1]) for n in range(len(hashes))]
        found += min(tokens, BLOCK * sum(prefix in seen for prefix in prefixes))
        seen.update(prefixes)
    return found


def test_hits_are_the_sharing_of_the_log(podsim, infer):
    draw = random.Random(3)
    prompts = [[draw.randint(0, 2) for _ in range(draw.randint(1, 6))] for _ in range(300)]
    load = FIXED_STEPS, "--max-batch 4", *hashed_log(podsim, prompts)
    found = shared_tokens((len(p) * BLOCK, p) for p in prompts)
    assert infer(*load)["prefix_hit"] == approx(found / BLOCK / sum(map(len, prompts)))
    assert infer(*load, "--prefix-hit 0")["prefix_hit"] == 0


def test_hashes_of_64_bits_match_whatever_their_row_holds(podsim, infer):
    first = [0, -2**63 + 1, 2**53 - 1, 2**62 + 1]
    prompts = [[*first, 7], [*first, 2**64 - 1], [*first[:2], 2**53 - 2, 2**62 + 1, 7]]
    assert infer(FIXED_STEPS, *hashed_log(podsim, prompts))["prefix_hit"] == approx((4 + 2) / 15)


@pytest.mark.parametrize("first", [2**53, -2**63, 2**64 - 3, 2**200])
@pytest.mark.parametrize("indent", [None, "\t"])
def test_hashes_that_differ_in_their_last_bit_are_not_shared(podsim, infer, first, indent):
    rows = [dict(arrival_s=i, input_length=2 * BLOCK, output_length=1, hash_ids=[first, first + i])
            for i in range(3)]
    log = podsim.write("log.json", json.dumps(rows, indent=indent))
    assert infer(FIXED_STEPS, "--requests", log)["prefix_hit"] == approx(2 / 6)


def test_hits_in_mooncakes_log(infer):
    path = sample("requests/mooncake_conversation.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    result = infer(FIXED_STEPS, "--set chip.hbm_capacity=10TB --max-batch 64 --requests", path)
    found = shared_tokens((row["input_length"], row["hash_ids"]) for row in rows)
    assert result["prefix_hit"] == approx(found / sum(row["input_length"] for row in rows), rel=1e-3)


@pytest.mark.parametrize("chips, blocks_held, hit", [(1, 17, 0.9), (1, 9, 0), (4, 5, 0.9)])
def test_prefixes_are_evicted_and_the_router_knows_where_they_are(podsim, infer, chips, blocks_held, hit):
    prompts = [[10 * (i % 4) + block for block in range(4)] for i in range(40)]
    result = infer(FIXED_STEPS.replace("torus:1", f"torus:{chips} --tp 1"), "--max-batch 4",
                   room_for(infer, blocks_held * BLOCK), *hashed_log(podsim, prompts))
    assert result["prefix_hit"] == approx(hit)


def test_a_shared_prompt_saves_memory_and_time_and_fills_every_replica(podsim, infer):
    prompts = [[*range(15), 100 + i] for i in range(400)]
    load = ("--system torus:2 --tp 1", room_for(infer, 40 * BLOCK),
            *hashed_log(podsim, prompts, gap_s=0.004, answer=10))
    cached, cold = infer(*load), infer(*load, "--prefix-hit 0")
    assert cold["overloaded"] and not cached["overloaded"]
    assert cached["prefix_hit"] == approx(15 / 16, abs=0.01)
    assert infer(*load, "--speedup 100")["peak_running"] > 20 > 2 == cold["peak_running"]


@pytest.mark.parametrize("hashes, words", [
    ('[1, "x"]', "whole numbers"), ('"abc"', "whole numbers"), ("[1.5, 2]", "whole numbers"),
    ("[1.2e18, 2]", "all their digits"),
    ("[[1], [2]]", "whole numbers"), ("[1, 2, 3, 4, 5]", "5 block hashes do not suit"),
])
def test_broken_hashes_are_refused_by_line(podsim, infer, hashes, words):
    rows = [f'{{"arrival_s": 0, "input_length": 1024, "output_length": 1, "hash_ids": {each}}}\n'
            for each in ("[1, 2]", '["1", "3"]', hashes)]
    load = FIXED_STEPS, "--requests", podsim.write("log", "".join(rows))
    message = infer(*load, refused=True)
    assert "log:3: hash_ids" in message and words in message
    assert infer(*load, "--prefix-hit 0")["requests"] == 3


@pytest.mark.parametrize("cells, more", [(('"[1, 2]"', '"[1, 3]"'), ""), (("1 2", "1 3"), ""),
                                         (("1", "1"), "--block-tokens 20")])
def test_hashes_in_a_table_and_small_blocks(podsim, infer, cells, more):
    log = podsim.write("log.csv", "arrival_s,input_tokens,output_tokens,hash_ids\n"
                       + "".join(f"{i},32,1,{cell}\n" for i, cell in enumerate(cells)))
    assert infer(FIXED_STEPS, "--requests", log, more)["prefix_hit"] == (20 if more else 16) / 64


def test_a_stated_hit_skips_that_share_of_the_prompt(infer):
    flops = 2 * (250 * LAYERS * LAYER_WEIGHTS + HIDDEN * VOCAB) + 2 * LAYERS * HIDDEN * (1000**2 - 750**2)
    result = infer("--system torus:1 --prefix-hit 0.75", ONE_PROMPT, FREE_MEMORY)
    assert result["ttft_s"] == approx(flops / 100e12, rel=1e-4)
    alone = infer("--system torus:1 --prefix-hit 1 --input-len 1000 --output-len 3 --count 1")
    assert alone["ttft_s"] == approx(alone["tpot_s"], rel=1e-3)


@pytest.mark.parametrize("layouts", ["--tp 8", "--tp 4 --prefill-tp 8", "--tp 8 --prefill-tp 2", "--tp 2 --pp 2"])
def test_a_moved_cache_is_on_the_nics(podsim, infer, layouts):
    result = infer("--system h100:16 --prefill-chips 8 --input-len 1000 --output-len 4 --count 1", layouts)
    assert result["cache_transfer_bytes"] == 1000 * TOKEN_CACHE
    (sent,) = podsim.query("SELECT SUM(bytes) FROM link_stats WHERE kind = 'nic' AND src LIKE '%nic%'")
    assert sent == (1000 * TOKEN_CACHE,)


def test_the_first_token_waits_for_the_cache_and_caches_for_each_other(infer):
    load = (FIXED_STEPS.replace("torus:1", "switch:2"), "--prefill-chips 1 --input-len 1000",
            "--output-len 3 --set link.bandwidth=1GB/s")
    move_s = 1000 * TOKEN_CACHE / 1e9
    one, three = infer(*load, "--count 1"), infer(*load, "--concurrency 3 --count 3")
    assert one["ttft_s"] == approx(STEP_S + move_s, rel=1e-3) and one["tpot_s"] == approx(STEP_S, rel=1e-3)
    assert three["ttft_s"] == approx(STEP_S + 2 * move_s, rel=1e-3)


@pytest.mark.parametrize("options, part, rate_per_s", [
    ("--step-tokens 100", "prefill", 1 / (10 * STEP_S)),
    ("--max-batch 4 --output-len 101", "decode", 2 * 4 / (100 * STEP_S)),
    ("--set link.bandwidth=0.1GB/s", "transfer", 0.1e9 / (1000 * TOKEN_CACHE)),
])
def test_the_answer_says_which_pool_binds(infer, options, part, rate_per_s):
    result = infer(FIXED_STEPS.replace("torus:1", "switch:3"), "--prefill-chips 1 --tp 1 --input-len 1000",
                   "--concurrency 64 --count 2000", options, "--output-len 9" * (part != "decode"))
    assert result["binding_pool"] == part and f"bound by the {part}" in result["answer"]
    assert result["capacity_per_s"] == result[f"{part}_capacity_per_s"] == approx(rate_per_s, rel=0.01)
    assert result["requests_per_s"] == approx(rate_per_s, rel=0.03)


def test_explain_blames_the_pool_that_binds(podsim):
    run = podsim.one("infer --model llama3-8b --system h100:8 --tp 1 --prefill-chips 1",
                     "--input-len 8000 --output-len 20 --concurrency 32 --count 200")
    assert run["binding_pool"] == "prefill"
    findings = podsim.one("explain --no-what-if")["findings"]
    assert findings[0]["name"] == "The prefill pool" and findings[0]["busy"] > 0.9
    assert "straggler" not in [finding["kind"] for finding in findings]


def test_speculation_gains_its_tokens_where_memory_binds(podsim, infer):
    load = f"--system torus:1 --input-len 100 --output-len 1001 --count 1 {FREE_COMPUTE}"
    drafts = "--draft-tokens 3 --accepted-tokens 2.5"
    plain_s = infer(load)["tpot_s"]
    assert plain_s / infer(load, drafts)["tpot_s"] == approx(2.5, rel=0.01)
    step, draft = LAYERS * LAYER_WEIGHTS + HIDDEN * VOCAB, LAYER_WEIGHTS + HIDDEN * VOCAB
    paid_s = infer(load, drafts, *stack(podsim, pays_for_drafts="true"))["tpot_s"]
    assert plain_s / paid_s == approx(2.5 * step / (step + 3 * draft), rel=0.03)


def test_speculation_loses_where_compute_binds(infer):
    load = f"--system torus:1 --input-len 10 --output-len 101 --count 1 {FREE_MEMORY}"
    drafted = infer(load, "--draft-tokens 3 --accepted-tokens 2")
    assert infer(load)["tpot_s"] / drafted["tpot_s"] == approx(2 / 4, rel=0.01)


def test_spread_lengths_are_uniform_about_their_means(infer):
    result = infer(FIXED_STEPS, "--input-len 100 --output-len 200 --length-spread 50% --count 2000 --max-batch 1")
    assert result["output_tokens_per_s"] * result["time_s"] == approx(200 * 2000)
    assert result["input_tokens_per_s"] * result["time_s"] == approx(100 * 2000)
    assert result["latency_p99_s"] == approx(298 * STEP_S, rel=0.01)


def test_half_batches_hide_the_experts_traffic(podsim, infer):
    load = "--system switch:4 --ep 4 --input-len 2000 --output-len 1 --concurrency 4 --count 4", FREE_MEMORY
    for bandwidth in "10GB/s", "1000GB/s":
        plain, halved = (infer(*load, f"--set link.bandwidth={bandwidth} --set link.latency=1ns",
                               *stack(podsim, overlaps_experts=overlaps), **EXPERTS)
                         for overlaps in ("false", "true"))
        assert halved["ttft_s"] == approx(max(plain["compute_s"], plain["exposed_comm_s"]), rel=0.01)
        assert halved["step_error"] < 0.01 and halved["link_bytes"] == plain["link_bytes"]


@pytest.mark.parametrize("ep, measured_us", [(8, 77 + 114), (16, 118 + 195), (32, 155 + 273), (64, 173 + 314)])
def test_low_latency_kernels_take_what_deepep_measured(podsim, infer, ep, measured_us):
    """On H800, whose NVLink carries 160 GB/s: deepseek-ai/DeepEP dd758ca, docs/legacy.md."""
    result = infer(f"--system h100:{ep} --ep {ep} --dtype fp8 --input-len 128 --output-len 1 --no-db",
                   f"--concurrency {ep} --count {ep} --max-batch 1 --set link.bandwidth=10.9GB/s",
                   *stack(podsim, dispatch_latency="34us"),
                   layers=1, hidden=7168, experts=256, experts_per_token=8, expert_ffn=2048)
    assert result["exposed_comm_s"] == approx(measured_us * 1e-6, rel=0.1)


def test_uneven_routing_and_copies_of_experts(infer):
    load = "--input-len 2000 --output-len 1 --concurrency 8 --count 8", FREE_LINKS
    even, skewed = (infer("--system switch:8 --ep 8 --expert-skew", skew, *load, **EXPERTS) for skew in (1, 2))
    assert 1.5 < skewed["ttft_s"] / even["ttft_s"] < 2
    four, five = (infer(f"--system switch:{ep} --ep {ep}", *load, **EXPERTS) for ep in (4, 5))
    assert five["weights_bytes"] == approx(four["weights_bytes"], rel=1e-3)


@pytest.mark.parametrize("options, words", [
    ("--prefill-chips 8", "leaves none"), ("--prefill-chips 2 --tp 4", "do not divide the 6 of the pool"),
    ("--prefill-chips 6 --tp 2 --prefill-tp 4", "--prefill-tp 4 makes replicas of 4"),
    ("--prefill-tp 2", "give --prefill-chips"), ("--accepted-tokens 2", "give --draft-tokens"),
    ("--draft-tokens 2 --accepted-tokens 3.1", "make 3"), ("--draft-tokens 2 --accepted-tokens 0.8", "below 1"),
    ("--prefix-hit 120%", "prefix-hit"), ("--expert-skew 2", "no experts"),
    ("--input-len 3000 --length-spread 50%", "--length-spread"), ("--stack nemo", "trtllm"),
])
def test_what_cannot_be_is_refused_with_its_cause(infer, options, words):
    assert words in infer("--system switch:8 --max-batch 4", options, refused=True, context=4096)


@pytest.mark.parametrize("seed", range(12))
def test_any_mix_of_features_serves_all_and_keeps_littles_law(infer, seed):
    draw = random.Random(seed)
    layout = draw.choice(["--tp 1", "--tp 1 --pp 2", "--ep 2", "--tp 2 --ep 4"])
    features = [option for option in (
        "--prefill-chips 4 --prefill-tp 2", "--draft-tokens 2", "--prefix-hit 0.6", "--length-spread 0.9",
        "--prefill first", "--step-tokens 64", "--stack " + draw.choice(["vllm", "trtllm", "sglang"]))
        if draw.random() < 0.5]
    shape = dict(EXPERTS, sliding_window=150, full_attention_every=2)
    weights_bytes = max(infer("--system switch:8", each, ONE_PROMPT, **shape)["weights_bytes"]
                        for each in (layout, "--tp 2"))
    result = infer(f"--system switch:8 --set chip.hbm_capacity={weights_bytes * 1.42:.0f}", layout, *features,
                   "--input-len 100 --output-len 200 --concurrency 200 --count 10000", **shape)
    assert result["requests_per_s"] * result["latency_s"] == approx(200, rel=0.02)
    assert result["requests_per_s"] < 1.1 * result["capacity_per_s"] and result["cache_use"] <= 1

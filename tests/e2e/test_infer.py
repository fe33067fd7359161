"""podsim infer against closed forms, queueing theory and a step-by-step reference."""

import csv
import random
from statistics import mean, median

import pytest
from pytest import approx

from harness import ROOT, sample

GIB = 2**30
LAYERS, HIDDEN, VOCAB, VALUE = 8, 1024, 4096, 2
SHAPE = dict(layers=LAYERS, hidden=HIDDEN, ffn=4 * HIDDEN, heads=8, vocab=VOCAB, gated_mlp="false")
EXPERTS = dict(experts=8, experts_per_token=2, expert_ffn=4 * HIDDEN)
LAYER_WEIGHTS = 12 * HIDDEN**2
TOKEN_CACHE = LAYERS * 2 * HIDDEN * VALUE
FREE_MEMORY = "--set chip.hbm_bandwidth=100000000TB/s"
FREE_COMPUTE = "--set chip.flops.bf16=1e12TFLOP/s"
FREE_LINKS = "--set link.bandwidth=100000TB/s --set link.latency=1ns"
STEP_S = 0.01
FIXED_STEPS = f"--system torus:1 {FREE_MEMORY} {FREE_COMPUTE} --step-overhead {STEP_S}s"
ONE_PROMPT = "--input-len 1000 --output-len 1 --count 1"
REAL = "infer --model llama3-8b --system h100:1 --input-len 500 --output-len 20"


@pytest.fixture
def infer(podsim):
    """Serves the model above, with any changes to its shape."""
    def run(*options, refused=False, ranks=None, **changes):
        podsim.write("m.yaml", "".join(f"{k}: {v}\n" for k, v in {**SHAPE, **changes}.items()))
        command = "infer --model m.yaml"
        return podsim.error(command, *options) if refused else podsim.one(command, *options, ranks=ranks)
    return run


def write_log(podsim, requests):
    rows = "".join(f"{time},{prompt},{answer}\n" for time, prompt, answer in requests)
    return podsim.write("log.csv", "arrival_s,input_tokens,output_tokens\n" + rows)


def test_a_prompt_takes_its_flops_in_chunks_or_whole(infer):
    flops = 2 * (1000 * LAYERS * LAYER_WEIGHTS + HIDDEN * VOCAB) + 2 * LAYERS * HIDDEN * 1000**2
    for chunks in "", "--step-tokens 300":
        result = infer("--system torus:1", ONE_PROMPT, FREE_MEMORY, chunks)
        assert result["ttft_s"] == approx(flops / 100e12, rel=1e-4)
        assert result["tpot_s"] is None and "time_ps" not in result


@pytest.mark.parametrize("options, changes, weight_bytes, keys, cache_scale", [
    ("", {}, 2, 8000 + 2000, 1), ("--kv-dtype fp8", {}, 2, 10000, 0.5),
    ("--dtype int8", {}, 1, 10000, 0.5), ("", dict(sliding_window=10000), 2, 9500, 1),
    ("", dict(kv_heads=8, sliding_window=100, full_attention_every=2), 2, 5050, 1),
])
def test_decoding_reads_the_weights_and_the_cache(infer, options, changes, weight_bytes, keys,
                                                  cache_scale):
    result = infer("--system torus:1 --input-len 8000 --output-len 4000 --count 1", options, **changes)
    read = (LAYERS * LAYER_WEIGHTS + HIDDEN * VOCAB) * weight_bytes + keys * TOKEN_CACHE * cache_scale
    assert result["tpot_s"] == approx(read / 1e12, rel=0.005)


def test_one_token_reads_only_its_experts(infer):
    result = infer("--system torus:1 --input-len 1 --output-len 2 --count 1", **EXPERTS)
    read = LAYERS * (4 + 2 * 8) * HIDDEN**2 + HIDDEN * VOCAB
    assert result["tpot_s"] == approx(read * VALUE / 1e12, rel=0.01)


@pytest.mark.parametrize("layout, changes, sent", [
    ("--tp 4", {}, (2 * LAYERS + 1) * 6 * 1000 * HIDDEN + 3 * VOCAB),
    ("--pp 4", {}, 3 * 1000 * HIDDEN),
    ("--ep 4", EXPERTS, 2 * LAYERS * 3 * 2 * 1000 * HIDDEN),
    ("--tp 4 --ep 4", EXPERTS, (2 * LAYERS + 1) * 6 * 1000 * HIDDEN + 3 * VOCAB),
])
def test_the_typical_step_puts_its_bytes_on_the_links(podsim, infer, layout, changes, sent):
    result = infer("--system switch:4", ONE_PROMPT, layout, **changes)
    assert result["link_bytes"] == approx(2 * sent * VALUE, rel=1e-3)  # up to the switch and down
    assert podsim.query("SELECT SUM(bytes) FROM link_stats") == [(result["link_bytes"],)]
    assert result["ttft_s"] == approx(result["step_s"], rel=0.005)


@pytest.mark.parametrize("system", ["tpu-v5e:2x4", "h100:8"])
@pytest.mark.parametrize("tokens", [5, 28, 111, 450, 1777, 7000])
def test_interpolated_steps_are_near_the_engine(podsim, system, tokens):
    result = podsim.one(f"infer --model llama3-8b --system {system} --tp 8 --input-len {tokens}",
                        "--output-len 1 --count 1 --max-batch 1 --step-overhead 0 --no-db")
    assert result["step_error"] == approx(abs(result["ttft_s"] / result["step_s"] - 1), abs=1e-9)
    assert result["step_error"] < 0.03


def test_a_full_pipeline_keeps_every_stage_busy(infer):
    load = f"--system torus:4 --pp 4 --input-len 1 --output-len 200 --max-batch 4 {FREE_LINKS}"
    alone, full = (infer(load, f"--concurrency {n} --count {n}", vocab=8) for n in (1, 4))
    assert alone["utilization"] == approx(0.25, rel=0.01)
    assert full["output_tokens_per_s"] == approx(4 * alone["output_tokens_per_s"], rel=0.01)


def test_replicas_share_the_load_and_a_slow_one_gets_less(infer):
    load = "--input-len 100 --output-len 1 --max-batch 1"
    one = infer("--system torus:1", load)["requests_per_s"]
    four = infer("--system torus:4 --concurrency 4 --count 4000 --fault chip2=50%", load)
    assert four["layout"]["replicas"] == 4
    assert four["requests_per_s"] == approx(3.5 * one, rel=0.01)
    assert four["capacity_per_s"] == approx(3.5 * one, rel=0.01)


def test_placement_decides_which_links_carry_the_tensor_traffic(infer):
    inside, across = (infer("--system h100:16 --tp 2 --stack ideal", ONE_PROMPT, f"--placement {order}")
                      for order in ("tp,dp", "dp,tp"))
    assert across["ttft_s"] > 1.1 * inside["ttft_s"]


def reference(requests, batching, max_batch, step_tokens):
    """Times to the first token and to the last, by one plain step after another."""
    now, waiting, running, firsts, lasts = 0.0, [list(r) for r in requests], [], [], []
    while waiting or running:
        now = now if running else max(now, waiting[0][0])
        decoding = [r for r in running if not r[1]]
        budget = {"mixed": step_tokens - len(decoding), "first": step_tokens, "static": 1e9}[batching]
        prompts, may_join = [r for r in running if r[1]], batching != "static" or not running
        while (may_join and waiting and waiting[0][0] <= now and len(running) < max_batch
               and sum(r[1] for r in prompts) < budget):
            running.append(waiting.pop(0))
            prompts.append(running[-1])
        now += STEP_S
        for request in prompts:
            chunk = min(request[1], budget)
            request[1], budget = request[1] - chunk, budget - chunk
            if not request[1]:
                firsts.append(now - request[0])
                request[2] -= 1
        for request in decoding if batching == "mixed" or not prompts else []:
            request[2] -= 1
        lasts += [now - r[0] for r in running if not r[2]]
        running = [r for r in running if r[2]]
    return firsts, lasts


@pytest.mark.parametrize("batching, options", [
    ("mixed", "--step-tokens 256"), ("first", "--step-tokens 256 --prefill first"),
    ("static", "--batching static"),
])
def test_batching_matches_the_reference(podsim, infer, batching, options):
    draw = random.Random(1)
    requests = sorted((draw.uniform(0, 40) * bool(i), draw.randint(1, 900), draw.randint(1, 80))
                      for i in range(300))
    result = infer(FIXED_STEPS, options, "--max-batch 6 --requests", write_log(podsim, requests))
    firsts, lasts = reference(requests, batching, 6, 256)
    assert result["ttft_s"] == approx(mean(firsts), rel=1e-4)
    assert result["latency_s"] == approx(mean(lasts), rel=1e-4)
    assert result["ttft_p50_s"] == approx(sorted(firsts)[149], rel=1e-4)
    assert result["ttft_p99_s"] == approx(sorted(firsts)[296], rel=1e-4)


@pytest.mark.parametrize("options", ["", "--batching static", "--prefill first", "--max-batch 5"])
def test_littles_law(podsim, options):
    result = podsim.one(REAL, "--concurrency 16", options)
    latency_s = result["ttft_s"] + 19 * result["tpot_s"]
    assert result["output_tokens_per_s"] / 20 * latency_s == approx(16, rel=0.01)
    assert result["compute_s"] + result["exposed_comm_s"] + result["idle_s"] == approx(result["time_s"])


@pytest.mark.parametrize("load", [0.3, 0.7])
def test_one_at_a_time_waits_as_m_d_1(infer, load):
    service_s = 10 * STEP_S
    result = infer(FIXED_STEPS, f"--input-len 1 --output-len 10 --max-batch 1 --rate {load / service_s}",
                   "--count 100000")
    assert result["queue_s"] == approx(load * service_s / (2 * (1 - load)), rel=0.03)
    assert result["capacity_per_s"] == approx(1 / service_s)


def test_bursts_lengthen_the_tail_at_the_same_rate(podsim):
    steady, poisson, bursty, other = (podsim.one(REAL, "--rate 40 --count 5000 --burstiness", more)
                                      for more in ("0", "1", "3", "3 --seed 2"))
    assert 1.5 * steady["ttft_p99_s"] < poisson["ttft_p99_s"] < bursty["ttft_p99_s"] / 1.5
    assert bursty["requests_per_s"] == approx(40, rel=0.01)
    assert other["ttft_s"] != bursty["ttft_s"]


def test_the_highest_rate_is_the_edge_of_the_targets(podsim):
    load = REAL + " --count 2000 --ttft 150ms --tpot 20ms"
    best = podsim.one(load)
    assert best["meets_targets"] and best["offered_per_s"] == best["max_rate_per_s"]
    assert best["ttft_p99_s"] <= 0.15 and best["tpot_p99_s"] <= 0.02
    assert not podsim.one(load, f"--rate {1.05 * best['max_rate_per_s']}")["meets_targets"]
    assert podsim.one(load, "--burstiness 3")["max_rate_per_s"] < best["max_rate_per_s"]
    assert podsim.one(REAL, "--count 100 --tpot 1us")["max_rate_per_s"] == 0


@pytest.mark.parametrize("count, warns", [(40, True), (400, False)])
def test_a_highest_rate_from_a_short_run_is_doubted(podsim, count, warns):
    done = podsim.run(REAL, f"--max-batch 16 --ttft 1s --count {count}")
    assert ("too few" in done.stderr) == warns


def test_overload_is_named_and_given_no_latency(podsim, infer):
    load = FIXED_STEPS + " --input-len 1 --output-len 10 --max-batch 2 --count 1000"
    over = infer(load, "--rate 21")
    assert over["overloaded"] and over["ttft_s"] is None and over["latency_p99_s"] is None
    assert over["requests_per_s"] == approx(20, rel=0.03)
    assert not infer(load, "--rate 19")["overloaded"]
    assert "overloaded" in podsim.run("infer --model m.yaml --rate 21", load).stderr


@pytest.mark.parametrize("memory", ["--set chip.hbm_capacity=80GiB",
                                    "--set chip.hbm_capacity=144GiB --memory-fraction 50%"])
def test_twelve_run_at_once_and_never_thirteen(infer, memory):
    # 60 GiB of weights, and 128 KiB of cache a token.
    shape = dict(layers=32, hidden=4096, heads=32, kv_heads=8, ffn=116736, norms=0)
    shape["vocab"] = (30 * GIB - 32 * 4096 * (10240 + 2 * 116736) - 4096) // (2 * 4096)
    result = infer("--system torus:1 --input-len 8000 --output-len 192 --concurrency 20 --count 40",
                   memory, **shape)
    assert result["weights_bytes"] == approx(60 * GIB, abs=20000)
    assert result["peak_running"] == 12 and result["cache_use_peak"] == approx(1, abs=1e-3)
    assert result["preemptions"] == 0


def test_one_groups_prompt_does_not_hold_up_anothers_decoding(podsim, infer):
    load = FIXED_STEPS.replace("torus:1", "torus:2") + " --ep 2 --prefill first --step-tokens 10"
    log = write_log(podsim, [(0, 1, 50), (0.1, 300, 1)])
    assert infer(load, FREE_LINKS, "--requests", log, **EXPERTS)["tpot_s"] == approx(STEP_S, rel=1e-3)


def test_cost_follows_the_throughput(infer):
    result = infer(FIXED_STEPS, "--input-len 1 --output-len 100 --concurrency 4")
    assert result["cost_per_million_tokens"] == approx(1e6 / (4 / STEP_S) / 3600)


def test_what_does_not_fit_is_refused_with_the_chips_it_needs(podsim):
    assert "needs 16 chips" in podsim.error("infer --model llama3-405b --system h100:8 --tp 8")
    chosen = podsim.one("infer --model llama3-405b --system h100:16 --count 1 --max-batch 1")
    assert chosen["layout"] == dict(tp=8, pp=2, ep=1, replicas=1)


@pytest.mark.parametrize("options, words", [
    ("--tp 3", "8 heads"), ("--tp 8", "do not divide the 4"), ("--pp 9", "8 layers"),
    ("--ep 2", "needs experts"), ("--rate 1 --concurrency 2", "either"), ("--speedup 2", "--requests"),
    ("--burstiness 2", "--rate"), ("--batching static --prefill first", "--prefill"),
    ("--query-size 2", "--query-size"), ("--input-len 5000", "too long"), ("--rate 1e-9", "--rate"),
])
def test_options_that_cannot_apply_are_refused(infer, options, words):
    assert words in infer("--system torus:4 --max-batch 4", options, refused=True, context=4096)


def test_the_same_answer_folded_unfolded_and_on_two_ranks(infer):
    load = "--system torus:4x4 --tp 4 --pp 2 --rate 500 --count 200 --max-batch 8 --output-len 8"
    results = [infer(load), infer(load, "--fold off"), infer(load, ranks=2)]
    for result in results:
        del result["engine"], result["run_id"]
    assert results[0] == results[1] == results[2]


def test_a_recommender_looks_up_exchanges_and_multiplies(podsim):
    podsim.write("r.yaml", "top_mlp: [1]\ntables: [{count: 10, rows: 1M, dim: 64, lookups: 1000}]")
    result = podsim.one("infer --model r.yaml --system switch:4 --query-size 400", FREE_LINKS)
    assert result["link_bytes"] == 2 * 400 * 640 * VALUE * 3 // 4
    assert result["latency_s"] == approx(100 * 10000 * 64 * VALUE / 1e12, rel=0.01)
    assert result["queries_per_s"] == approx(1 / result["latency_s"])


@pytest.mark.parametrize("setting, key", [("decode_efficiency=1%", "tpot_s"),
                                          ("attention_efficiency=1%", "ttft_s")])
def test_attention_efficiencies_move_their_times(podsim, setting, key):
    plain, slow = (podsim.one(REAL, "--count 1", more) for more in ("", f"--set chip.{setting}"))
    assert slow[key] > 1.1 * plain[key]


def test_sparse_cores_speed_up_lookups(podsim):
    load = "infer --model dlrm --system tpu-v5p:1 --query-size 8000 --count 1"
    assert podsim.one(load, "--set chip.sparse_cores=0")["latency_s"] > 2 * podsim.one(load)["latency_s"]


def test_errors_on_sources_left_out_of_the_fit():
    """test_fit.py holds this table to what podsim now predicts."""
    lines = (ROOT / "measurements/held-out/infer.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if line[0] != "#"))
    assert len({row["source"] for row in rows}) >= 17
    for is_first_token, limit in (False, 0.12), (True, 0.25):
        assert limit >= median(abs(float(row["held_out"]) / float(row["measured"]) - 1)
                               for row in rows if (row["key"] == "ttft_s") == is_first_token)


CLEAN = [(0, 100, 10), (0.25, 2000, 30), (0.25, 50, 5), (61.5, 700, 1)]


@pytest.mark.parametrize("text", [
    "\ufeffMy log\n\nARRIVAL_S;Input_Tokens;Output_Tokens\n61,5;700;1\n\n0,25;50;5\n0,25;2000;30\n0;100;10\n",
    "TIMESTAMP\tContextTokens\tGeneratedTokens\r\n16.11.2023 23:59:00\t100\t10\r\n"
    "16.11.2023 23:59:00,25\t2000\t30\r\n16.11.2023 23:59:00,25\t50\t5\r\n17.11.2023 00:00:01,5\t700\t1\r\n",
    "Timestamp,Model,Request tokens,Response tokens\n5,a,100,10\n5.25,a,2000,30\n5.25,a,50,5\n66.5,a,700,1\n",
    "".join(f'{{"timestamp": {t * 1000}, "input_length": {i}, "output_length": {o}, "hash_ids": [1]}}\n'
            for t, i, o in CLEAN),
    "timestamp,input_length,output_length\n" + "".join(f"{t * 1000},{i},{o}\n" for t, i, o in CLEAN),
    "time,prompt_tokens,completion_tokens\n"
    + "".join(f"{int(1.7e12 + t * 1000)},{i},{o}\n" for t, i, o in CLEAN),
    *("timestamp,input_length,output_length\n"
      + "".join(f"{(17 * 10**8 + t) * per_s:.2f},{i},{o}\n" for t, i, o in CLEAN)
      for per_s in (1, 10**6, 10**9)),
    "Date,Time,Input tokens,Output tokens\n2023-11-16,23:59:00,100,10\n2023-11-16,23:59:00.25,2000,30\n"
    "2023-11-16,23:59:00.25,50,5\n2023-11-17,00:00:01.5,700,1\n",
    "[\n" + ",\n".join(f'{{"time": {t},\n "input_len": {i}, "output_len": {o}}}' for t, i, o in CLEAN) + "]",
], ids=["spreadsheet", "dates", "burstgpt", "mooncake", "mooncake-as-csv", "epoch-ms", "epoch-s",
        "epoch-us", "epoch-ns", "date-beside-time", "json-list"])
def test_logs_as_people_save_them(podsim, infer, text):
    clean = infer(FIXED_STEPS, "--max-batch 4 --requests", write_log(podsim, CLEAN))
    saved = infer(FIXED_STEPS, "--max-batch 4 --requests", podsim.write("saved", text))
    assert saved["time_s"] == approx(61.5 + STEP_S) and saved["ttft_s"] == approx(clean["ttft_s"])


@pytest.mark.parametrize("text, words", [
    ("time,input_tokens,output_tokens\n01/02/2024 10:00,1,1\n02/02/2024 10:00,1,1", "day or the month"),
    ("time,input_tokens,output_tokens\n45246.7609,1,1\n45246.7612,1,1", "count of days"),
    ("time,input_tokens,output_tokens\n15:46.7,1,1", "no whole date"),
    ('[{"time": 0, "input_tokens": 1, "output_tokens": 1},\n', "truncated"),
    ("time,input_tokens,output_tokens\n0,1,1\n1,-5,1", "log:3: input_tokens"),
    ("time,input_tokens\n0,1", "output_tokens"), ('{"time": 0, "input_tokens": 1}\n{', "log:2"),
    ("time,input_tokens,output_tokens\n0,1e9,1e9", "does not fit"),
])
def test_a_doubtful_log_is_refused_with_the_cause(podsim, infer, text, words):
    assert words in infer(FIXED_STEPS, "--requests", podsim.write("log", text), refused=True)


@pytest.mark.parametrize("clock, warns", [("18:15", True), ("18:15:20", False), ("18:17", False)])
def test_dates_that_lost_their_seconds_are_pointed_out(podsim, clock, warns):
    log = podsim.write("log", f"time,input_len,output_len\n11/16/2023 18:15,9,9\n11/16/2023 {clock},9,9")
    done = podsim.run("infer --model llama3-8b --system torus:1 --max-batch 2 --no-db --requests", log)
    assert ("no seconds" in done.stderr) == warns


def test_speedup_and_count_apply_to_a_log(podsim, infer):
    load = FIXED_STEPS + " --max-batch 4 --requests", write_log(podsim, CLEAN)
    assert infer(*load, "--speedup 10")["time_s"] == approx(6.15 + STEP_S)
    assert infer(*load, "--count 3")["requests"] == 3


def test_requests_that_cannot_be_served_are_counted(podsim, infer):
    log = write_log(podsim, CLEAN + [(1, 5000, 5), (2, 10**6, 5), (3, 10, 0)])
    load = FIXED_STEPS + " --max-batch 4 --set chip.hbm_capacity=400MB --requests"
    result = infer(load, log, context=10000)
    assert (result["requests"], result["requests_too_long"], result["requests_empty"]) == (4, 2, 1)
    assert "2 of 6 requests are too long" in podsim.run("infer --model m.yaml", load, log).stderr


@pytest.mark.parametrize("name, span_s, output_tokens", [
    ("azure_conv.csv", 424.259, 529807), ("vidur_splitwise_conv.csv", 424.259, 529807),
    ("mooncake_conversation.jsonl", 669.0, 704602),
])
def test_public_logs(infer, name, span_s, output_tokens):
    result = infer("--system torus:1 --max-batch 16 --requests", sample(f"requests/{name}"))
    assert result["requests"] == 2000 and result["offered_per_s"] == approx(1999 / span_s, rel=1e-5)
    assert result["output_tokens_per_s"] * result["time_s"] == approx(output_tokens)


@pytest.mark.parametrize("nic", ["nic3", "nic40"])
def test_a_slow_nic_of_a_split_server_costs_no_more_than_its_replica(podsim, nic):
    question = "infer --model llama3-8b --system h100:64 --tp 1 --prefill-chips 32 --rate 800 --count 2000 --no-db"
    healthy_per_s = podsim.one(question)["capacity_per_s"]
    faulty = podsim.one(question, f"--fault {nic}=0.5%")
    assert 31 / 32 * healthy_per_s <= faulty["capacity_per_s"] <= healthy_per_s
    assert not faulty["overloaded"]

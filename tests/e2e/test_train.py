"""podsim train against closed forms. The ideal fabrics have no overheads."""

import json
import math
import re

import pytest
from harness import ROOT
from pytest import approx

MIB = 2**20
LAYERS, HIDDEN, VOCAB, SEQ, VALUE = 8, 1024, 4096, 512, 2
SHAPE = dict(layers=LAYERS, hidden=HIDDEN, ffn=4 * HIDDEN, heads=8, kv_heads=8, head_dim=128,
             vocab=VOCAB, gated_mlp="false", tied_embeddings="false")
LAYER_WEIGHTS = 12 * HIDDEN**2
WEIGHTS = LAYERS * LAYER_WEIGHTS + 2 * VOCAB * HIDDEN
NORMS = 1e-3  # the tolerance that leaves room for their few parameters
STREAM = SEQ * HIDDEN * VALUE  # one sequence's activations between layers
EXPERTS = dict(experts=8, experts_per_token=2, expert_ffn=2048, ffn=None)
FREE_MEMORY = "--set chip.hbm_bandwidth=100000TB/s"
FREE_LINKS = "--set link.bandwidth=1000TB/s --set link.latency=1ns"


@pytest.fixture
def train(podsim):
    """Trains the model above, with any changes to its shape."""
    def run(options, ranks=None, refused=False, **changes):
        shape = {**SHAPE, **changes}
        podsim.write("model.yaml", "".join(f"{k}: {v}\n" for k, v in shape.items() if v))
        length = "" if "--seq-len" in options else f"--seq-len {SEQ}"
        command = f"train --model model.yaml {length} {options}"
        return podsim.error(command) if refused else podsim.one(command, ranks=ranks)
    return run


def sent(result, axis):
    return sum(row["sent_bytes"] for row in result["traffic"] if row["axis"] == axis)


def test_one_chip_takes_its_flops_over_its_rate(train):
    result = train(f"--system torus:1 --batch 4 --attention naive {FREE_MEMORY}")
    matmuls = 6 * (WEIGHTS - VOCAB * HIDDEN) * 4 * SEQ
    all_scores = 12 * LAYERS * HIDDEN * SEQ * 4 * SEQ
    assert result["time_s"] == approx((matmuls + all_scores) / 100e12, rel=1e-3)
    assert result["mfu"] == approx((matmuls + all_scores / 2) / (matmuls + all_scores), rel=1e-3)
    assert result["tokens_per_s"] == approx(4 * SEQ / result["time_s"])
    assert result["exposed_comm_s"] == result["bubble_s"] == result["link_bytes"] == 0


@pytest.mark.parametrize("options, axis, expected", [
    ("--dp 4", "dp", 2 * WEIGHTS * VALUE),
    ("--dp 4 --stack nemo", "dp", 2 * WEIGHTS * VALUE),
    ("--dp 4 --stack megatron", "dp", 2 * WEIGHTS * VALUE),
    ("--dp 4 --dtype fp32", "dp", 2 * WEIGHTS * 4),
    ("--dp 4 --lora-rank 8", "dp", 2 * LAYERS * 8 * 16 * HIDDEN * VALUE),
    ("--fsdp 4", "fsdp", 2 * 3 * WEIGHTS * VALUE),
    ("--tp 4", "tp", 8 * 2 * (4 * LAYERS + 2) * STREAM),
    ("--tp 4 --sequence-parallel", "tp", 8 * 2 * (4 * LAYERS + 2) * STREAM),
    ("--tp 4 --recompute full", "tp", 8 * 2 * (6 * LAYERS + 2) * STREAM),
    ("--cp 4", "cp", 8 * LAYERS * 3 * 2 * STREAM),
    ("--cp 4", "dp", 2 * WEIGHTS * VALUE),
    ("--pp 4", "pp", 8 * 2 * STREAM),
])
def test_bytes_on_each_axis(train, options, axis, expected):
    """On four chips each sends three quarters of the buffers named above."""
    result = train(f"--system switch:4 --batch 8 --micro-batch 1 {options}")
    assert sent(result, axis) == approx(expected * 3 / 4, rel=NORMS)
    assert result["link_bytes"] == approx(2 * 4 * sum(row["sent_bytes"] for row in result["traffic"]))


def test_experts_exchange_tokens_and_keep_their_gradients(train):
    result = train("--system switch:4 --batch 4 --ep 4", **EXPERTS)
    assert sent(result, "ep") == LAYERS * 4 * 2 * STREAM * 3 / 4
    common = LAYERS * (4 * HIDDEN**2 + 8 * HIDDEN) + 2 * VOCAB * HIDDEN
    experts = LAYERS * 8 * 2 * HIDDEN * 2048
    assert sent(result, "dp") == approx(2 * common * VALUE * 3 / 4, rel=NORMS)
    assert result["memory"]["weights_bytes"] == approx((common + experts / 4) * VALUE, rel=NORMS)


def test_fsdp_in_a_pipeline_moves_weights_once_a_step(train):
    result = train("--system switch:8 --batch 32 --micro-batch 1 --fsdp 4 --pp 2")
    assert sent(result, "fsdp") == approx(2 * WEIGHTS / 2 * VALUE * 3 / 4, rel=NORMS)


def test_fsdp_prefetches(train):
    """Only the embedding's transfers and the first layer's have nothing to hide behind."""
    result = train("--system switch:4 --batch 64 --micro-batch 16 --fsdp 4")
    assert 0 < result["exposed_comm_s"] < sum(row["time_s"] for row in result["traffic"]) / 4


@pytest.mark.parametrize("vpp, expected_s", [(1, 33e-3), (2, 28.5e-3)])
def test_pipeline_by_formula(podsim, train, vpp, expected_s):
    """Four stages, eight micro-batches, 1 ms forward, 2 ms backward and 32 MiB between stages."""
    tokens = 32 * MIB // (HIDDEN * VALUE)
    stage_flops = 2 * tokens * (2 * LAYER_WEIGHTS + 4 * SEQ * HIDDEN)
    result = train(f"--system mesh:4 --pp 4 --vpp {vpp} --batch {8 * tokens // SEQ} --attention naive "
                   f"--micro-batch {tokens // SEQ} --set chip.flops.bf16={stage_flops * 1000}FLOP/s "
                   f"{FREE_MEMORY} {FREE_LINKS}", vocab=1)
    assert result["time_s"] == approx(expected_s, rel=1e-3)
    assert result["compute_s"] == approx(24e-3, rel=1e-3)
    assert result["bubble_s"] == approx(expected_s - 24e-3, rel=1e-2)
    if vpp == 1:
        assert podsim.query("SELECT bytes FROM link_stats") == [(256 * MIB,)] * 6


def test_32_layers_run_at_every_depth(train):
    steps = [train(f"--system mesh:{depth} --pp {depth} --batch 2 --micro-batch 1 --no-db {FREE_MEMORY}",
                   layers=32) for depth in range(1, 33)]
    work_s = [step["compute_s"] * step["chips"] for step in steps]
    assert work_s == approx([work_s[0]] * 32)


def test_memory_is_16_bytes_a_parameter_and_what_the_layers_keep(train):
    def memory(options):
        result = train(f"--system switch:4 --batch 4 --micro-batch 1 --attention naive {options}")
        parts = {key[:-len("_bytes")]: value for key, value in result["memory"].items()}
        assert sum(parts.values()) - parts["capacity"] == result["memory_bytes"]
        return parts

    plain = memory("--dp 4")
    assert [plain["weights"], plain["gradients"], plain["optimizer"]] == approx(
        [2 * WEIGHTS, 2 * WEIGHTS, 12 * WEIGHTS], rel=NORMS)
    assert memory("--dp 4 --stack nemo")["optimizer"] == approx(12 * WEIGHTS / 4, rel=NORMS)
    assert memory("--fsdp 4")["weights"] == approx(2 * (WEIGHTS / 4 + 2 * LAYER_WEIGHTS), rel=NORMS)
    assert memory("--dp 4 --lora-rank 8")["optimizer"] == 12 * LAYERS * 8 * 16 * HIDDEN

    # Korthikanti et al., arXiv:2205.05198, without the masks of the two dropouts.
    unit, scores, logits = SEQ * HIDDEN, 5 * 8 * SEQ / HIDDEN, 4 * SEQ * VOCAB + 4 * SEQ * HIDDEN
    assert plain["activations"] == LAYERS * unit * (32 + scores) + logits
    shared = memory("--tp 4")["activations"]
    assert shared == LAYERS * unit * (8 + (24 + scores) / 4) + SEQ * VOCAB + 4 * unit
    assert memory("--tp 4 --sequence-parallel")["activations"] == plain["activations"] / 4
    assert memory("--dp 4 --recompute selective")["activations"] == LAYERS * unit * 32 + unit * scores
    assert memory("--dp 4 --recompute full")["activations"] == LAYERS * unit * 2 + unit * (30 + scores)
    assert memory("--pp 4")["activations"] == LAYERS * unit * (32 + scores)


@pytest.mark.parametrize("attention", ["flash", "naive"])
def test_recomputation_trades_time_for_memory(train, attention):
    none, selective, full = (train(f"--system h100:1 --batch 64 --micro-batch 64 --attention {attention} --recompute {how}")
                             for how in ("none", "selective", "full"))
    assert none["time_s"] < selective["time_s"] < full["time_s"]
    assert none["memory_bytes"] > selective["memory_bytes"] > full["memory_bytes"]
    assert none["mfu"] * none["time_s"] == approx(full["mfu"] * full["time_s"])
    tight = train(f"--system h100:1 --batch 64 --micro-batch 64 --attention {attention} "
                  f"--set chip.hbm_capacity={none['memory_bytes'] - 1}")
    assert tight["layout"]["recompute"] == "selective" and tight["fits"]


def test_lora_skips_the_gradients_of_frozen_weights(train):
    options = f"--system torus:1 --batch 1 --seq-len 1 {FREE_MEMORY} --set chip.flops.bf16=1GFLOP/s"
    tuned = train(f"{options} --lora-rank 1")
    assert tuned["time_s"] == approx(train(options)["time_s"] * 2 / 3, rel=0.01)
    assert tuned["mfu"] == approx(1, rel=0.01)


def test_a_layout_that_does_not_fit_gets_its_time_and_advice_that_works(podsim):
    job = "train --model llama3-8b --system h100:8 --batch 8 --stack pytorch"
    process = podsim.run(f"{job} --dp 8 --json")
    result = json.loads(process.stdout)
    assert not result["fits"] and result["time_s"] > 0
    assert podsim.one(job, process.stderr.split("it would with")[1].splitlines()[0])["fits"]
    assert "more chips" in podsim.run("train --model llama3-405b --system h100:8").stderr


def test_the_chosen_layout_is_printed_and_repeats(podsim):
    job = "train --model llama3-70b --system tpu-v5p:4x4x4 --batch 32 --seq-len 8192 --tokens 15T"
    chosen = podsim.one(job)
    layout = chosen["layout"]
    assert chosen["fits"]
    assert layout["dp"] * layout["fsdp"] * layout["tp"] * layout["pp"] * layout["cp"] == 64
    assert chosen["steps"] == -(-15 * 10**12 // (32 * 8192))
    assert chosen["total_s"] >= chosen["steps"] * chosen["time_s"] * (1 - 1e-9)
    again = podsim.one(job, chosen["layout_options"], "--placement", chosen["placement"])
    assert again["digest"] == chosen["digest"]
    text = podsim.run(job).stdout
    assert chosen["layout_options"] in text and chosen["placement"] in text and "MFU" in text


@pytest.mark.parametrize("options, parts", [
    ("--system torus:23 --batch 32 --dp 23", ["32", "23 replicas", "--batch 23"]),
    ("--system torus:8 --batch 8 --tp 3", ["tp 3", "8 chips", "nearest valid layout is --dp 2 --tp 4"]),
    ("--system torus:16 --batch 8 --tp 16", ["--tp 16", "8 heads", "--dp 2 --tp 8"]),
    ("--system torus:8 --batch 8 --dp 2 --tp 2", ["4 chips", "8", "nearest valid"]),
    ("--system torus:2 --batch 8 --dp 2 --micro-batch 3", ["--micro-batch 3", "--dp 2 --micro-batch 4"]),
    ("--system torus:8 --batch 8 --pp 8 --vpp 2", ["8 layers", "nearest valid"]),
    ("--system torus:8 --batch 8 --vpp 2", ["--pp above 1"]),
    ("--system torus:3 --batch 3 --cp 3", ["--cp 3", "512"]),
    ("--system torus:8 --batch 8 --ep 2", ["experts"]),
    ("--system torus:11 --batch 8", ["no layout"]),
    ("--system torus:8 --tp 8 --batch 1000000 --micro-batch 1", ["limit", "--micro-batch"]),
    ("--system torus:8 --tp 8 --placement tp=y", ["--placement", "'y'"]),
    ("--system tpu-v1:1 --dtype int8", ["cannot train"]),
    ("--system torus:8 --stack nemmo", ["did you mean 'nemo'"]),
])
def test_refusals_give_the_numbers_and_the_mend(train, options, parts):
    message = train(options, refused=True)
    assert all(part in message for part in parts), message


EVERYTHING = "--batch 16 --micro-batch 1 --fsdp 2 --tp 2 --pp 2 --vpp 2 --cp 2 --ep 4"


@pytest.mark.parametrize("system", ["tpu-v5p:4x4x4 --slices 2", "h100:32"])
def test_the_digest_is_the_same_folded_unfolded_and_across_ranks(train, system):
    options = f"--system {system} {EVERYTHING} --no-db"
    shape = {**EXPERTS, "layers": 4}
    folded = train(options, **shape)
    assert folded["engine"]["folded"]
    assert folded["compute_s"] + folded["exposed_comm_s"] + folded["bubble_s"] == approx(folded["time_s"])
    for other in train(f"{options} --fold off", **shape), train(f"{options} --fold off", ranks=3, **shape):
        assert {**other, "engine": None, "warnings": None} == {**folded, "engine": None, "warnings": None}


def test_one_slow_chip_or_cable_slows_the_step(train):
    options = "--system torus:8 --batch 8 --tp 8 --micro-batch 8"
    healthy, slow_chip = train(options), train(f"{options} --fault chip3=50%")
    assert not slow_chip["engine"]["folded"]
    assert slow_chip["time_s"] == approx(healthy["time_s"] + healthy["compute_s"], rel=0.02)
    slow_cable = train(f"{options} --fault chip3-chip4=50%")
    assert 1.5 < slow_cable["exposed_comm_s"] / healthy["exposed_comm_s"] <= 2


def test_placement_decides_which_links_carry_what(podsim, train):
    job = "--system h100:64 --batch 64 --tp 8 --micro-batch 8 --stack ideal"
    inside, across = train(job), train(f"{job} --placement dp,tp")
    assert (inside["placement"], across["placement"]) == ("tp=gpu,dp=node", "tp=node,dp=gpu")
    assert across["exposed_comm_s"] > 2 * inside["exposed_comm_s"]


def test_tensor_traffic_across_nodes_is_exposed_and_an_estimate(podsim, train):
    nemo = (ROOT / "workloads/training/stacks/nemo.yaml").read_text()
    podsim.write("punctual.yaml", re.sub(r"host_noise: .*\n", "", nemo))

    def run(chips):
        return train(f"--system h100:{chips} --tp {chips} --batch 256 --micro-batch 256 --stack punctual.yaml", heads=16)

    inside, across = run(8), run(16)
    assert inside["exposed_comm_s"] < 0.9 * sum(row["time_s"] for row in inside["traffic"])
    assert across["exposed_comm_s"] == approx(sum(row["time_s"] for row in across["traffic"]), rel=0.01)


IDEAL_STACK = dict(sequence_parallel="false", shards_optimizer="false", overlaps_tensor="false",
                   overlaps_gradients="true", overlaps_pipeline="true", prunes_recomputation="false",
                   matmul_speed="100%", attention_speed="100%", expert_speed="100%",
                   vector_traffic=1, routing_traffic=1, launch="0us",
                   interference="0%", noise="0%")


def write_stack(podsim, **changes):
    podsim.write("stack.yaml", "".join(f"{k}: {v}\n" for k, v in {**IDEAL_STACK, **changes}.items()))


@pytest.mark.parametrize("key, value, layout, slower", [
    ("sequence_parallel", "true", "--tp 4", False),
    ("shards_optimizer", "true", "--dp 16", False),
    ("overlaps_tensor", "true", "--tp 4 --sequence-parallel", False),
    ("overlaps_gradients", "false", "--dp 16", True),
    ("overlaps_pipeline", "false", "--pp 4", True),
    ("prunes_recomputation", "true", "--dp 16 --recompute full", False),
    ("matmul_speed", "50%", "--dp 16", True),
    ("attention_speed", "50%", "--dp 16", True),
    ("expert_speed", "50%", "--dp 16", True),
    ("vector_traffic", 2, "--dp 16", True),
    ("routing_traffic", 2, "--dp 16", True),
    ("launch", "1ms", "--dp 16", True),
    ("interference", "50%", "--fsdp 16", True),
    ("noise", "1%", "--dp 16", True),
])
def test_every_key_of_a_stack_moves_the_step(podsim, train, key, value, layout, slower):
    experts = EXPERTS if key in ("expert_speed", "routing_traffic") else {}

    def step_s(**changes):
        write_stack(podsim, **changes)
        return train(f"--system a100:16 --batch 256 --micro-batch 16 --stack stack.yaml {layout} --no-db",
                     **experts)["time_s"]

    before_s, after_s = step_s(), step_s(**{key: value})
    assert after_s > before_s if slower else after_s < before_s


@pytest.mark.parametrize("groups, nodes_visited", [
    ({}, 2 * (1 - math.comb(8, 4) / math.comb(16, 4))), (dict(expert_groups=2, groups_per_token=1), 1)])
def test_a_relayed_token_crosses_the_network_once_a_node(podsim, train, groups, nodes_visited):
    """Two nodes of eight, so half of the copies leave their node."""
    shape = {**EXPERTS, "experts": 16, "experts_per_token": 4, **groups}
    job = "--system h100:16 --batch 16 --ep 16 --stack stack.yaml"
    write_stack(podsim)
    assert sent(train(job, **shape), "ep") == LAYERS * 4 * STREAM * 4 * 15 / 16
    write_stack(podsim, relays_tokens="true")
    assert sent(train(job, **shape), "ep") == approx(LAYERS * 4 * STREAM * (4 * 7 / 8 + nodes_visited / 2), rel=1e-4)


@pytest.mark.parametrize("system", ["h100:2 --set node.chips=1 --set nic.count=1", "h100:2 --set link.bandwidth=3GB/s"])
def test_dispatches_hide_only_behind_another_micro_batch(podsim, train, system):
    """Alike over the network and over NVLink."""
    write_stack(podsim, relays_tokens="true", overlaps_experts="true")
    job = f"--system {system} --ep 2 --lora-rank 1 --micro-batch 16 --stack stack.yaml"
    one, many = (train(f"{job} --batch {batch}", **EXPERTS) for batch in (32, 256))
    sending_s = [sum(row["time_s"] for row in run["traffic"] if row["axis"] == "ep") for run in (one, many)]
    assert one["time_s"] == approx(one["compute_s"] + sending_s[0], rel=0.01)
    assert max(many["compute_s"], sending_s[1]) <= many["time_s"] < 0.8 * (many["compute_s"] + sending_s[1])


def test_only_the_inputs_of_recomputed_layers_go_to_the_host(podsim, train):
    job = "--system torus:1 --batch 4 --micro-batch 4 --stack stack.yaml"
    write_stack(podsim, offload="1GiB")
    needed, inputs = train(f"{job} --recompute full")["memory_bytes"], LAYERS * 4 * STREAM
    offloaded = train(f"{job} --set chip.hbm_capacity={needed - inputs}")
    assert (offloaded["fits"], offloaded["offloaded_bytes"]) == (True, inputs)
    assert not train(f"{job} --set chip.hbm_capacity={needed - inputs - 1}")["fits"]
    write_stack(podsim, offload=inputs - 1)
    assert not train(f"{job} --set chip.hbm_capacity={needed - inputs}")["fits"]


def test_the_host_takes_the_excess_of_the_fullest_stage(podsim, train):
    """The last stage has the final norm too, and both are over the capacity."""
    job = "--system torus:2 --pp 2 --batch 1 --recompute full --stack stack.yaml"
    write_stack(podsim, offload="1GiB")
    needed = train(job)["memory_bytes"]
    assert train(f"{job} --set chip.hbm_capacity={needed - STREAM}")["offloaded_bytes"] == STREAM


def test_a_step_on_a_large_switch_reduces_in_few_steps(train):
    """Each half of a reduction takes one step, straight to every other chip, where a ring takes 999."""
    result = train("--system switch:1000 --dp 1000 --batch 1000")
    [reductions] = result["traffic"]
    latencies_s = reductions["count"] * 2 * 2e-6
    assert reductions["time_s"] == approx(latencies_s + reductions["sent_bytes"] / 100e9, rel=1e-3)


def test_selective_recomputation_keeps_only_the_latent_vectors(train):
    def kept(layers):
        return train("--system torus:1 --batch 1 --recompute selective", layers=layers, kv_rank=64,
                     query_rank=96)["memory"]["activations_bytes"]

    assert kept(3) - kept(2) == SEQ * VALUE * (2 * HIDDEN + 64 + 96 + 4 * HIDDEN)


def test_selective_recomputation_pays_for_the_up_projected_latent_vectors(train):
    def step_s(recompute):
        return train(f"--system torus:1 --batch 1 --recompute {recompute} {FREE_MEMORY}", kv_rank=64,
                     query_rank=96)["time_s"]

    up_projections, attention = 2 * SEQ * (96 + 2 * 64) * HIDDEN, 2 * SEQ * SEQ * HIDDEN
    assert step_s("selective") - step_s("none") == approx(LAYERS * (up_projections + attention) / 100e12, rel=0.01)


def test_the_text_answers_for_the_whole_run_and_says_what_slices_add(podsim):
    job = "train --model gpt2 --system tpu-v5p:2x2x2 --batch 64 --tokens 10B --fsdp 8"
    one, two = podsim.one(job), podsim.one(job, "--slices 2")
    text = podsim.run(job, "--slices 2").stdout
    assert "10B tokens take" in text.splitlines()[0]
    gains = text.split("What 2 slices add")[1]
    assert re.search(rf"tokens/s .* \+{two['tokens_per_s'] / one['tokens_per_s'] - 1:.1%}\n", gains)
    assert "slices add" not in podsim.run(job).stdout


def test_training_efficiency_slows_matmuls_and_attention(train):
    options = f"--system torus:1 {FREE_MEMORY}"
    halved = train(f"{options} --set chip.training_efficiency=50%")
    assert halved["time_s"] == approx(2 * train(options)["time_s"], rel=1e-3)


def test_a_bad_stack_file_is_refused_at_its_line(podsim, train):
    write_stack(podsim, matmul_speed=0)
    assert "stack.yaml:7" in train("--system torus:4 --stack stack.yaml", refused=True)


def test_a_recommender_shards_its_tables_and_exchanges_what_it_pools(podsim):
    podsim.write("tables.yaml", "dense_features: 16\nbottom_mlp: [64]\ntop_mlp: [32, 1]\n"
                                "tables:\n  - {count: 10, rows: 1M, dim: 64, lookups: 20}\n")
    result = podsim.one("train --model tables.yaml --system switch:4 --batch 4096")
    assert sent(result, "tables") == 2 * 1024 * 10 * 64 * VALUE * 3 / 4
    assert result["memory"]["weights_bytes"] == approx(10e6 * 64 * 4 / 4, rel=1e-3)
    assert result["samples_per_s"] == approx(4096 / result["time_s"])
    assert "--dp" in podsim.error("train --model dlrm --system switch:4 --tp 2")
    assert "--lora-rank" in podsim.error("train --model dlrm --system switch:4 --lora-rank 8")


def test_a_recommender_all_reduces_its_gradients_on_any_stack(podsim):
    traffic = podsim.one("train --model dlrm --system h100:16")["traffic"]
    assert [row["op"] for row in traffic if row["axis"] == "dp"] == ["all-reduce"]


def test_the_last_host_holds_a_step_up_for_each_doubling_of_the_chips(podsim, train):
    def step_s(chips, **changes):
        write_stack(podsim, **changes)
        return train(f"--system switch:{chips} --dp {chips} --micro-batch 1 --stack stack.yaml")["time_s"]

    assert step_s(1, host_noise="5ms") == step_s(1)
    assert step_s(8, host_noise="5ms") - step_s(8) == approx(3 * 5e-3)


def test_idle_time_without_a_pipeline_is_called_the_hosts(podsim):
    text = podsim.run("train --model qwen3-30b-a3b --system h200:8 --seq-len 1024 --dp 8 --ep 8 --micro-batch 1").stdout
    assert "waiting for the host" in text and "bubble" not in text


def test_sparse_cores_speed_a_recommender_up(podsim):
    job = "train --model dlrm --system tpu-v4:4x4x4 --batch 65536"
    assert podsim.one(job)["time_s"] < podsim.one(job, "--set chip.sparse_cores=0")["time_s"]


def test_a_job_that_does_not_fit_is_not_priced_in_the_headline(podsim):
    text = podsim.run("train --model llama3-70b --system h100:8 --tokens 1T").stdout
    assert "does not fit in memory" in text.splitlines()[0] and "USD" not in text.splitlines()[0]


def test_a_batch_that_looks_like_tokens_is_questioned(podsim):
    run = podsim.run("train --model gpt2 --system torus:1 --seq-len 1000 --batch 4M --micro-batch 4M")
    assert "for 4M tokens a step, give --batch 4000" in run.stderr

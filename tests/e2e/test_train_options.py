"""podsim train's experts, schedules, memory and dated stacks, against closed forms and properties."""

import itertools
import math
import random

import pytest
from pytest import approx
from test_train import (EXPERTS, FREE_LINKS, FREE_MEMORY, HIDDEN, LAYER_WEIGHTS, LAYERS, NORMS, SEQ, STREAM,
                        VALUE, VOCAB, WEIGHTS, sent, train, write_stack)

assert train  # the fixture
GIB = 2**30
EXPERT_WEIGHTS = LAYERS * 8 * 2 * HIDDEN * 2048
COMMON_WEIGHTS = LAYERS * (4 * HIDDEN**2 + 8 * HIDDEN) + 2 * VOCAB * HIDDEN
SCHEDULES = ["1f1b", "gpipe", "zero-bubble", "dualpipe"]


@pytest.mark.parametrize("ep, etp", [(8, 1), (4, 2), (2, 4), (2, 1), (1, 8)])
def test_experts_share_the_chips_out_anew(train, ep, etp):
    """Each of the eight chips holds half of one sequence, with two copies of each token."""
    result = train(f"--system switch:8 --batch 4 --tp 2 --sequence-parallel --ep {ep} --etp {etp}", **EXPERTS)
    assert result["layout"]["etp"] == etp
    assert sent(result, "ep") == LAYERS * 4 * STREAM * (ep - 1) / ep
    attention_and_ends = (2 * LAYERS + 2) * 2 * STREAM / 2
    assert sent(result, "tp") == attention_and_ends + LAYERS * 4 * STREAM * (etp - 1)
    router = LAYERS * 8 * HIDDEN
    held = (COMMON_WEIGHTS + router) / 2 + EXPERT_WEIGHTS / ep / etp
    assert result["memory"]["weights_bytes"] == approx(held * VALUE, rel=NORMS)


def test_experts_take_the_same_arithmetic_however_they_are_spread(train):
    steps = [train(f"--system switch:8 --batch 4 --tp 2 --cp 2 --sequence-parallel {layout} {FREE_MEMORY}", **EXPERTS)
             for layout in ("--ep 2", "--ep 4", "--ep 8 --etp 1", "--etp 4")]
    assert [step["compute_s"] for step in steps] == approx([steps[0]["compute_s"]] * 4, rel=1e-3)


def test_fp8_dispatch_halves_the_way_out(podsim, train):
    write_stack(podsim, quantizes_dispatch="true")
    job = "--system h100:4 --batch 4 --ep 4 --stack stack.yaml --dtype"
    plain, quantized = (sent(train(f"{job} {dtype}", **EXPERTS), "ep") for dtype in ("bf16", "fp8"))
    assert quantized / plain == (1 + (1 + 4 / 128) / 2) / 2


def test_uneven_routing_makes_all_wait_for_the_busiest_chip(train):
    def step(ep, skew):
        return train(f"--system switch:8 --batch 8 --ep {ep} --expert-skew {skew} {FREE_MEMORY}", **EXPERTS)

    even, skewed = step(8, 1), step(8, 1.5)
    assert sent(skewed, "ep") == 1.5 * sent(even, "ep")
    experts_s = 6 * 2 * SEQ * EXPERT_WEIGHTS / 8 / 100e12
    assert skewed["compute_s"] - even["compute_s"] == approx(0.5 * experts_s, rel=1e-3)
    assert 0 < step(2, 1.5)["compute_s"] - step(2, 1)["compute_s"] < 0.25 * experts_s
    assert step(1, 1.5)["time_s"] == step(1, 1)["time_s"]


@pytest.mark.parametrize("schedule, bubble", [
    ("1f1b", lambda f, b, w: 3 * (f + b)), ("gpipe", lambda f, b, w: 3 * (f + b)),
    ("zero-bubble", lambda f, b, w: 3 * (f + b - 2 * w)), ("dualpipe", lambda f, b, w: f + b + b - 3 * w)])
def test_bubbles_are_those_of_the_closed_forms(train, schedule, bubble):
    """Four stages of two layers. The closed forms are in table 2 of arXiv:2412.19437."""
    result = train(f"--system switch:4 --pp 4 --batch 8 --micro-batch 1 --schedule {schedule} --attention naive "
                   f"{FREE_MEMORY} {FREE_LINKS}", vocab=1)
    weights_s, scores_s = (2 * SEQ * 2 * each / 100e12 for each in (LAYER_WEIGHTS, 2 * SEQ * HIDDEN))
    forward_s = weights_s + scores_s
    assert result["layout"]["schedule"] == schedule
    assert result["compute_s"] == approx(8 * 3 * forward_s, rel=1e-3)
    assert result["bubble_s"] == approx(bubble(forward_s, 2 * forward_s, weights_s), rel=0.01)


def test_what_each_schedule_holds(train):
    held = {schedule: train(f"--system switch:4 --pp 4 --batch 16 --micro-batch 1 --schedule {schedule}", vocab=1)["memory"]
            for schedule in SCHEDULES}
    in_flight = [4 * held[each]["activations_bytes"] / held["1f1b"]["activations_bytes"] for each in SCHEDULES]
    assert in_flight == approx([4, 17, 4, 5], rel=0.07)  # and GPipe's last stage keeps its norm's inputs
    assert held["dualpipe"]["weights_bytes"] == approx(2 * held["1f1b"]["weights_bytes"], rel=NORMS)


def test_schedules_come_in_their_measured_order(podsim):
    """AMD's Primus, on Llama 2 7B: 10,057, 10,974 and 11,411 tokens a second."""
    job = "train --model llama2-7b --system mi300x:8 --pp 8 --batch 32 --micro-batch 1 --no-db"
    plain, interleaved, split = (podsim.one(job, options) for options in ("", "--vpp 2", "--schedule zero-bubble"))
    assert plain["time_s"] > interleaved["time_s"] > split["time_s"]
    assert interleaved["memory_bytes"] > 1.1 * split["memory_bytes"]


def test_the_input_and_the_output_may_be_chunks_of_their_own(train):
    steps = [train(f"--system switch:5 --pp 5 --vpp {vpp} --batch 5 --micro-batch 1") for vpp in (1, 2)]
    assert steps[1]["compute_s"] == approx(steps[0]["compute_s"])
    assert sent(steps[1], "pp") == approx(9 / 4 * sent(steps[0], "pp"))


@pytest.mark.parametrize("options, parts", [
    ("--pp 4 --batch 12 --micro-batch 1 --schedule dualpipe", ["at least 8", "--batch 16"]),
    ("--pp 4 --vpp 2 --schedule dualpipe", ["no --vpp"]),
    ("--tp 2 --etp 1", ["--etp 1", "has none"]),
    ("--recompute none --recompute-layers 2", ["--recompute-layers", "not none"]),
    ("--expert-skew 2", ["no experts"]),
    ("--stack nemo:25.04", ["'25.04'", "2025-04"]),
    ("--stack nemo:2025-13", ["'2025-13'"]),
])
def test_refusals(train, options, parts):
    message = train(f"--system switch:8 {options}", refused=True)
    assert all(part in message for part in parts), message


def test_recomputing_some_layers_lies_between_none_and_all(train):
    steps = [train(f"--system switch:2 --pp 2 --batch 4 --micro-batch 1 --recompute-layers {layers}", vocab=1)
             for layers in (0, 1, 2, 4, 9)]
    none, one, two, four, more = (step["compute_s"] for step in steps)
    assert [one, two, more] == approx([none + (four - none) / 4, (none + four) / 2, four])
    assert four == train("--system switch:2 --pp 2 --batch 4 --micro-batch 1 --recompute full", vocab=1)["compute_s"]
    held = [step["memory_bytes"] for step in steps]
    assert held[0] > held[1] > held[2] > held[3] and held[1] - held[2] == approx((held[2] - held[3]) / 2)


def test_sharding_the_optimiser_divides_its_state(train):
    def state(options):
        return train(f"--system switch:4 --dp 4 {options}")["memory"]["optimizer_bytes"]

    assert state("--shard-optimizer") == approx(12 * WEIGHTS / 4, rel=NORMS)
    assert state("--stack nemo --shard-optimizer=false") == approx(12 * WEIGHTS, rel=NORMS)


def test_each_key_of_memory(podsim, train):
    def memory(options="--dp 4", **keys):
        write_stack(podsim, **keys)
        return train(f"--system h100:4 --batch 4 --micro-batch 1 --stack stack.yaml {options}")["memory"]

    plain = memory()
    assert memory(fp32_gradients="true")["gradients_bytes"] == approx(4 * WEIGHTS, rel=NORMS)
    assert memory(logit_bytes=10)["activations_bytes"] - plain["activations_bytes"] == 6 * SEQ * VOCAB
    assert plain["activations_bytes"] - memory(logit_tile=1000)["activations_bytes"] == 4 * SEQ * VOCAB - 1000
    tensors = sum(plain.values()) - plain["capacity_bytes"]
    assert memory(runtime="1GiB", fragmentation="10%")["runtime_bytes"] == approx(GIB + tensors / 10)
    assert memory("--cp 4", shards_over_cp="true")["optimizer_bytes"] == approx(12 * WEIGHTS / 4, rel=NORMS)
    inputs_of_matmuls = LAYERS * SEQ * (2 * HIDDEN + 4 * HIDDEN)
    quantized = memory("--dp 4 --dtype fp8", stores_quantized="true")
    assert plain["activations_bytes"] - quantized["activations_bytes"] == inputs_of_matmuls
    frozen = memory("--dp 4 --dtype fp8 --lora-rank 1", stores_quantized="true")
    assert frozen["weights_bytes"] == approx(WEIGHTS, rel=0.01)


@pytest.mark.parametrize("job", ["llama3-70b --system h100:32 --batch 256", "llama3-8b --system tpu-v5e:4x8",
                                 "qwen3-30b-a3b --system b200:8 --stack torchtitan"])
def test_a_picked_layout_leaves_room(podsim, job):
    result = podsim.one(f"train --no-db --model {job}")
    assert result["memory"]["runtime_bytes"] > 0
    assert result["memory_bytes"] <= 0.95 * result["memory"]["capacity_bytes"]


def test_offloading_takes_its_time_on_pcie(podsim, train):
    write_stack(podsim, offload="1GiB")
    job = "--system torus:1 --batch 4 --micro-batch 4 --stack stack.yaml --recompute full"
    held, inputs = train(job), LAYERS * 4 * STREAM
    job += f" --set chip.hbm_capacity={held['memory_bytes'] - inputs} --set pcie.bandwidth="
    assert held["time_s"] < train(job + "1TB/s")["time_s"] < 1.02 * held["time_s"]
    assert train(job + "10MB/s")["time_s"] == approx(2 * inputs / 10e6, rel=0.01)


def test_fp4_halves_the_matmuls_again(train):
    job = f"--system torus:1 --seq-len 1 {FREE_MEMORY} --set chip.flops.fp8=2GFLOP/s --set chip.flops.fp4=4GFLOP/s"
    fp8, fp4 = (train(f"{job} --dtype {dtype}")["time_s"] for dtype in ("fp8", "fp4"))
    assert [fp8, fp4] == approx([6 * LAYERS * LAYER_WEIGHTS / rate for rate in (2e9, 4e9)], rel=1e-3)


def test_a_slow_ring_is_not_hidden_by_attention(podsim, train):
    job = "--system torus:4 --cp 4 --batch 1 --lora-rank 1 --seq-len 32768 --stack stack.yaml"
    write_stack(podsim)
    fast, slow = train(job), train(f"{job} --set link.bandwidth=1GB/s")
    write_stack(podsim, overlaps_context="false")
    ring_s = [sum(row["time_s"] for row in each["traffic"] if row["axis"] == "cp") for each in (fast, slow)]
    assert fast["exposed_comm_s"] < ring_s[0] / 10 and slow["exposed_comm_s"] > ring_s[1] / 2
    assert train(job)["exposed_comm_s"] == approx(ring_s[0], rel=0.05)


def test_a_date_takes_the_generation_in_force(podsim, train):
    write_stack(podsim, before="{2025-07: {matmul_speed: 50%}, 2024: {attention_speed: 50%}}")

    def slowdown(date):
        job = f"--system torus:1 {FREE_MEMORY} --stack stack.yaml"
        return train(f"{job}:{date}")["time_s"] / train(job)["time_s"]

    assert slowdown("2025-07") == slowdown("2025") == slowdown("2031") == 1
    assert 1.5 < slowdown("2025-06") == slowdown("2024-01") < 1.99
    assert slowdown("2023") == approx(2, rel=1e-3)
    assert train("--system h100:1 --stack NeMo:2025-04")["stack"] == "nemo:2025-04"
    write_stack(podsim, before="{2024: {noise: 200%}}")
    assert "is not between" in train("--system torus:1 --stack stack.yaml", refused=True)
    write_stack(podsim, before="{2026: {noise: 0%}, 2025: {noise: 0%}, 2024: {noise: 0%}}")
    assert "at most 3 generations" in train("--system torus:1 --stack stack.yaml", refused=True)


def test_experts_on_a_slower_link_make_a_longer_step(podsim):
    job = ("train --model qwen3-235b-a22b --system h200:64 --batch 128 --seq-len 4096 --dp 8 --pp 8 --ep 8 "
           "--micro-batch 1 --recompute full --no-db")
    for schedule in "1f1b", "dualpipe":
        inside, across = (podsim.one(job, "--schedule", schedule, "--placement", order) for order in ("dp,pp", "pp,dp"))
        assert across["time_s"] > inside["time_s"]


def random_job(seed):
    pick = random.Random(seed).choice
    system, link = pick([("h100:16", "nic.bandwidth=50Gb/s"), ("h100:16", "link.bandwidth=5GB/s"),
                         ("tpu-v5p:2x2x4", "link.bandwidth=20GB/s")])
    tp, cp, pp, fsdp = pick([each for each in itertools.product((1, 2, 4), repeat=4) if math.prod(each) <= 16])
    schedule = pick(SCHEDULES)
    vpp = pick((1, 2)) if pp > 1 and schedule != "dualpipe" else 1
    return (f"--system {system} --stack {pick(['nemo', 'nemo:2025-04', 'maxtext', 'torchtitan', 'pytorch'])} --tp {tp} "
            f"--cp {cp} --pp {pp} --vpp {vpp} --fsdp {fsdp} --ep {pick((1, 2, 4))} --etp 1 --schedule {schedule} "
            f"--batch 64 --micro-batch 2 --seq-len 4096 --recompute none --no-db"), link


@pytest.mark.parametrize("seed", range(10))
def test_a_slower_link_never_helps_and_a_trace_of_jitter_changes_nothing(train, seed):
    job, link = random_job(seed)
    step_s = train(job, **EXPERTS)["time_s"]
    assert train(f"{job} --set {link}", **EXPERTS)["time_s"] >= step_s * (1 - 1e-9)
    assert train(f"{job} --jitter 0.001%", **EXPERTS)["time_s"] == approx(step_s, rel=0.01)

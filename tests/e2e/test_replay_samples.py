"""Real traces against the counts that separate readers found in them."""

import json
from collections import Counter

import pytest
from pytest import approx

from harness import sample

OPS = {"allreduce": "all-reduce", "allgather": "all-gather", "reducescatter": "reduce-scatter",
       "alltoall": "all-to-all", "broadcast": "broadcast", "commsend": "send-recv",
       "collectivepermute": "send-recv"}


def facts_of(prefix):
    """Those of the first file whose path starts so."""
    facts = json.loads(sample("facts.json").read_text())
    return next(value for path, value in facts.items() if path.startswith(prefix))


def by_op(totals, bytes_key):
    merged = {}
    for name, total in totals.items():
        plain = "".join(filter(str.isalpha, name.lower()))
        for op in [op for word, op in OPS.items() if word in plain]:
            merged.setdefault(op, Counter()).update(count=total["count"], bytes=total[bytes_key])
    return merged


@pytest.mark.parametrize("name", [
    "all_reduce_4", "all_gather_8", "reduce_scatter_4", "all_to_all_4", "ring_sendrecv_8",
    "pytorch_ddp_2023", "no_metadata_record", "stage_dense_dp2_tp2_pp2", "stage_moe_dp2_ep4"])
def test_chakra(podsim, name):
    facts = facts_of(f"chakra/{name}/")
    result = podsim.one("replay", sample(f"chakra/{name}"), "--system torus:8 --jitter 5% --no-db")
    assert (result["ranks"], result["operations"]) == (facts["ranks_in_set"], facts["nodes"])
    assert result["collectives"] == by_op(facts["comm"], "comm_size")


@pytest.mark.parametrize("name, system", [
    ("dlrm_8xv100", "dgx1-v100:8"), ("ddp_2xa100", "a100-40gb:2"), ("old_16xa100", "a100:16"),
    ("vllm_8xb200", "b200:8"), ("resnet50_2021", "dgx1-v100:1")])
def test_kineto_comes_within_a_tenth_of_its_record(podsim, name, system):
    facts = facts_of(f"kineto/{name}")
    result = podsim.one("replay", sample("kineto") / name, "--no-db --system", system)
    assert result["ranks"] == (facts["world_size"] or 1)
    assert result["collectives"] == by_op(facts["collectives"], "in_bytes")
    assert result["time_s"] == approx(result["recorded_s"], rel=0.1)
    if steps := facts["steps_us"].values():
        assert result["recorded_step_s"] == approx(sum(steps) / len(steps) / 1e6, rel=0.001)
        assert result["step_s"] == approx(result["recorded_step_s"], rel=0.1)


# Forward calls and twice the backward ones, times sequences, heads, scores and 4 x 128.
ATTENTION_FLOPS = {
    "gpu_llama31_70b": (160 + 2 * 80) * 2 * 64 * 8192**2 / 2 * 512,
    "gpu_mixtral": (64 + 2 * 32) * 32 * 4096**2 / 2 * 512,
    "gpu_optimized_moe": (18 + 2 * 18) * 4 * 48 * 8192**2 / 2 * 512,
    # Ring attention over a causal block and three conditionals, whose heaviest branch has no mask.
    "gpu_llama3_8b": 3.5 * (64 + 2 * 32) * 2 * 32 * 2048**2 * 512,
}


@pytest.mark.parametrize("name", [
    "gpu_llama31_70b", "gpu_llama3_8b", "gpu_mixtral", "gpu_optimized_moe", "tpu_mini_attention",
    "cpu_mlp", "cpu_cnn", "cpu_ring"])
def test_hlo(podsim, name):
    facts = facts_of(f"hlo/{name}")
    devices = facts["devices_in_groups"] or 1
    result = podsim.one("replay", sample("hlo") / name, f"--no-db --system tpu-v5p:{devices}")
    assert result["ranks"] == devices
    flops = sum(facts["matmul_flops_per_device"].values()) + ATTENTION_FLOPS.get(name, 0)
    assert result["flops"] == approx(flops, rel=1e-12)
    assert result["collectives"] == by_op(facts["collectives_executed"], "operand_bytes")


@pytest.mark.parametrize("path, reason", [
    ("hlo/tpu_llama3_8b_first2000lines.hlo", "cut short before its ENTRY"),
    ("hlo/not_partitioned_maxtext.hlo.gz", "not yet partitioned"),
    ("chakra/stage_dense_dp2_tp2_pp2/workload.4.et", "single rank of a pipeline")])
def test_refusals_give_the_true_reason(podsim, path, reason):
    assert reason in podsim.error("replay", sample(path), "--system torus:8")

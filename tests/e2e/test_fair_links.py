"""A negligible change moves an answer negligibly, and a real one never makes it better."""

import pytest

STEPS = [
    "mixtral-8x7b --system tpu-v5p:2x2x4 --slices 2 --seq-len 2048 --batch 32 --tp 2 --cp 2 --fsdp 8",
    "llama3-8b --system tpu-v5e:4x4 --slices 2 --seq-len 512 --batch 32 --tp 4 --cp 2 --fsdp 4",
    "llama3-8b --system h100:32 --seq-len 2048 --batch 32 --tp 2 --fsdp 16",
]

# A ring and tensor-parallel pairs fill NVLink. A lead that passes from link to link costs 5 to 6%.
LOCK_STEPS = [f"{model} --system h800:32 --seq-len 1024 --batch 32 --tp 2 --fsdp 16"
              for model in ("llama3-8b", "llama2-7b")]

# Each of these moves by 2 to 8% where links serve whole messages in order of arrival.
COLLECTIVES = [
    "all-to-all --system mi300x:16 --algorithm direct --size 1GiB",
    "all-reduce --system tpu-v5p:2x2x4 --slices 2 --algorithm halving-doubling --size 64MiB",
    "all-gather --system tpu-v5p:2x2x4 --slices 2 --algorithm hierarchical --size 1GiB",
    "all-gather --system dgx1-v100:16 --algorithm ring --size 64MiB",
]


def time_s(podsim, *arguments, network="chunk"):
    return podsim.one(*arguments, "--no-db --network", network)["time_s"]


@pytest.mark.parametrize("step", STEPS)
def test_a_step_does_not_turn_on_ties(podsim, step):
    healthy_s = time_s(podsim, "train --model", step)
    assert time_s(podsim, "train --model", step, "--jitter 0.001%") == pytest.approx(healthy_s, rel=0.01)
    assert time_s(podsim, "train --model", step, "--fault chip3=50%") > 0.99 * healthy_s


@pytest.mark.parametrize("step", LOCK_STEPS)
@pytest.mark.parametrize("change", ["--jitter 0.001%", "--fault chip3=99.999%"])
def test_a_negligible_change_leaves_chips_in_step(podsim, step, change):
    assert time_s(podsim, "train --model", step, change) == pytest.approx(
        time_s(podsim, "train --model", step), rel=0.01)


@pytest.mark.parametrize("run", COLLECTIVES)
def test_a_collective_does_not_turn_on_ties(podsim, run):
    assert time_s(podsim, "collective", run, "--jitter 0.001%") == pytest.approx(
        time_s(podsim, "collective", run), rel=0.01)


@pytest.mark.parametrize("network", ["chunk", "packet"])
def test_a_send_to_another_node_takes_only_its_own_rate_of_nvlink(podsim, network):
    def local_s(others):
        trace = podsim.write("sends.yaml", f"""
podsim-trace: 1
jobs:
  local: {{chips: [0, 2], ops: [{{shift: 64MiB}}]}}
  remote: {{chips: [1, 10], ops: [{{shift: {others}}}]}}
""")
        return podsim.one("replay", trace, "--system h100:16 --no-db --network",
                          network)["job_times_s"]["local"]

    # It reaches the NIC of its rail by way of chip 2, whose NVLink is about eight times as fast.
    assert 1.05 < local_s("64MiB") / local_s("1") < 1.25

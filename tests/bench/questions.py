"""Seeded questions, as users might ask them, for the benchmarks that look for the worst case."""

import math
from random import Random

PODS = {
    "small": ["tpu-v5p:2x2x4", "tpu-v5p:4x4x4", "tpu-v4:4x4x8:twisted", "tpu-v5p:4x4x8", "tpu-v5e:8x8",
              "tpu-v6e:8x16", "tpu-v5e:16x16", "tpu-v7x:4x4x4"],
    "large": ["tpu-v5p:8x8x8", "tpu-v5p:8x16x16", "tpu-v5p:16x16x16", "tpu-v5p:16x16x24",
              "tpu-v4:8x8x16:twisted", "tpu-v7x:8x8x16", "tpu-v5p:4x12x20"],
}
CLUSTERS = {
    "small": ["h100:16", "h100:32", "h100:64", "a100:128", "b200:64", "gb200-nvl72:128", "mi300x:32",
              "h100:128", "l40s:16"],
    "large": ["h100:512", "h100:1000", "h100:4096", "b200:2048", "h100:6144", "h100:16384",
              "gb200-nvl72:1152", "a100:3072", "mi300x:1024"],
}
OPERATIONS = ["all-reduce", "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast"]


def chips_of(system: str) -> int:
    return math.prod(int(side) for side in system.split(":")[1].split("x"))


def draw_machine(random: Random, scale: str) -> tuple[str, int]:
    """The options of a system with what ails it, and its chips."""
    is_pod = random.random() < 0.5
    system = random.choice((PODS if is_pod else CLUSTERS)[scale])
    chips, slow = chips_of(system), f"{random.choice([10, 25, 50, 80])}%"
    options = f"--system {system} --seed {random.randrange(1, 100)}"
    if is_pod and random.random() < 0.2:
        options += " --slices 2"
        chips *= 2
    if not is_pod and random.random() < 0.3:
        options += f" --set network.oversubscription={random.choice([2, 4, 8])}"
        options += " --set network.switch_ports=16" * (scale == "small")
    ailments = ["", f"--fault chip{random.randrange(16)}={slow}", f"--jitter {random.choice([1, 5, 20])}%"]
    if is_pod:
        ailments += [f"--fault chip0-chip1={slow}", "--fault chip0-chip1=down", "--fault random-links=2"]
    else:
        ailments += [f"--fault nic1={slow}", "--fault nic1=down", "--set network.multipath=ecmp"]
    return f"{options} {random.choice(ailments)}".strip(), chips


def draw_collective(random: Random, scale: str) -> str:
    size = random.choice(["64KiB", "4MiB", "64MiB", "1GiB", "4GiB"])
    return f"collective {random.choice(OPERATIONS)} --size {size} {draw_machine(random, scale)[0]}"


def draw_network_bound_step(random: Random) -> str:
    """A small step at a fixed layout, with too few tokens to hide its transfers."""
    machine, chips = draw_machine(random, "small")
    model = random.choice(["llama3-8b", "mixtral-8x7b", "qwen3-30b-a3b", "llama3-70b"])
    left, layout = chips, {}
    for axis, choices in [("tp", [1, 1, 2, 4]), ("cp", [1, 1, 1, 2]), ("pp", [1, 1, 2, 4]), ("dp", [1, 1, 2, 4])]:
        layout[axis] = math.gcd(left, random.choice(choices))
        left //= layout[axis]
    layout["fsdp"] = left
    if model in ("mixtral-8x7b", "qwen3-30b-a3b"):
        layout["ep"] = math.gcd(left, random.choice([1, 4, 8]))
    batch = layout["dp"] * layout["fsdp"] * layout["pp"] * random.choice([1, 2])
    flags = " ".join(f"--{axis} {degree}" for axis, degree in layout.items())
    return f"train --model {model} --seq-len 2048 --batch {batch} --micro-batch 1 {flags} {machine}"


def draw_question(random: Random) -> str:
    """Any command at any size, with the defaults."""
    kind, scale = random.random(), random.choice(["small", "large"])
    if kind < 0.3:
        return draw_collective(random, scale)
    machine, chips = draw_machine(random, scale)
    if kind < 0.75:
        models = ["llama3-8b", "llama3-70b", "qwen3-30b-a3b", "mixtral-8x7b"]
        models += ["llama3-405b", "deepseek-v3", "qwen3-235b-a22b"] * (scale == "large")
        return f"train --model {random.choice(models)} {machine}"
    if kind < 0.9:
        model = random.choice(["llama3-8b", "llama3-70b", "qwen3-30b-a3b", "gpt-oss-120b"])
        load = random.choice(["", f"--rate {chips // 8}", "--ttft 2s --tpot 50ms"])
        return f"infer --model {model} {load} {machine}"
    return f"replay {random.choice(['data-parallel', 'mesh'])}.yaml {machine}"

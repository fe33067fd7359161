"""Flows against chunks, on seeded collectives and network-bound steps with every kind of fault."""

import os
from random import Random

from questions import draw_collective, draw_network_bound_step
from yardstick import Bench

CASES = int(os.environ.get("PODSIM_SEEDS", 100))
SHOWN = 3


def compare(bench: Bench, what: str, questions: list[str]) -> None:
    gaps = []
    for question in questions:
        chunk = bench.ask(f"{question} --no-db --json --network chunk", may_refuse=True)
        if chunk:
            flow = bench.podsim(f"{question} --no-db --network flow").result
            assert flow["link_bytes"] == chunk.result["link_bytes"], question
            gaps.append((100 * (flow["time_s"] / chunk.result["time_s"] - 1), question))
    gaps.sort(key=lambda gap: -abs(gap[0]))
    bench.report(f"of {len(gaps)} {what}, flows within 3% of chunks",
                 100 * sum(abs(gap) <= 3 for gap, _ in gaps) / len(gaps), "%", at_least=90)
    bench.report("the widest gap", abs(gaps[0][0]), "%", at_most=8)
    for gap, question in gaps[:SHOWN]:
        print(f"    {gap:+.1f}%  {question}")


def run(bench: Bench) -> None:
    compare(bench, "collectives", [draw_collective(Random(seed), "small") for seed in range(CASES)])
    compare(bench, "steps", [draw_network_bound_step(Random(seed)) for seed in range(CASES)])

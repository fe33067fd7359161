"""A sweep over two ranks, against two processes that each do half of it."""

from statistics import median

from yardstick import Bench

SWEEP = f"""command: collective
op: all-reduce
system: torus:16x16x16
size: 256MiB
jitter: 2%
seed: {list(range(48))}
"""
ROUNDS = 7


def one_round(bench: Bench, store: str, number: int) -> tuple[float, float]:
    """The wall time of two processes, and of two ranks. Each round has databases of its own."""
    halves = bench.together(*(
        bench.command(f"sweep sweep.yaml --shard {i}/2 {store.format(f'half{i}-{number}')}")
        for i in (1, 2)))
    whole = bench.podsim(f"sweep sweep.yaml {store.format(f'whole-{number}')}", ranks=2)
    assert len(whole.results) == sum(len(half.results) for half in halves)
    return max(half.wall_s for half in halves), whole.wall_s


def run(bench: Bench) -> None:
    (bench.folder / "sweep.yaml").write_text(SWEEP)
    launch_s = bench.podsim("systems torus:2", ranks=2, repeats=ROUNDS).wall_s
    for what, store in (("without a database", "--no-db"), ("into a database", "--db {}.db")):
        rounds = [one_round(bench, store, number) for number in range(ROUNDS)]
        # Round by round, since a shared host's speed drifts by more than the target's margin.
        share = median(apart_s / (together_s - launch_s) for apart_s, together_s in rounds)
        bench.report(f"two ranks against two processes, launch aside, {what}", 100 * share, "%",
                     at_least=90)
    large = "collective send-recv --system h100:16384 --size 1GiB"
    stored, unstored = bench.podsim(f"{large} --db large.db"), bench.podsim(f"{large} --no-db")
    bench.report("storing every link of 16,384 GPUs", stored.wall_s - unstored.wall_s, "s")

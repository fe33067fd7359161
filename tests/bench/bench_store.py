"""What 100 different runs on 16,384 GPUs take to store, in bytes and in time."""

import statistics

from yardstick import Bench

RUNS = 100
# One run in ten has jitter, and four have a fault or another network.
WHAT_IFS = ["", "--fault nic{n}=down", "", "--fault leaf{n}=50%", "", "--jitter 2% --seed {n}", "",
            "--fault random-links=8 --seed {n}", "", "--set network.oversubscription=2"]


def run(bench: Bench) -> None:
    database = bench.folder / "many.db"
    extra_s = []
    for n in range(RUNS):
        line = (f"train --model llama3-70b --system h100:16384 --tp 8 --pp 4 --fsdp 64"
                f" --seq-len {2048 + 64 * n} {WHAT_IFS[n % len(WHAT_IFS)].format(n=n)}")
        extra_s.append(bench.podsim(f"{line} --db {database}").wall_s
                       - bench.podsim(f"{line} --no-db").wall_s)
    bench.report("100 stored runs on 16,384 GPUs", database.stat().st_size / 1e6, "MB", at_most=200)
    kinds = [statistics.median(extra_s[kind::len(WHAT_IFS)]) for kind in range(len(WHAT_IFS))]
    bench.report("storing one, of the slowest kind", max(kinds) / bench.simgrid.wall_s, "T", at_most=1 / 30)

"""The request loop: against SimGrid, and as the count of requests grows."""

import json
import random
from pathlib import Path

from yardstick import Bench

LOADS = {
    "bursty": "--system tpu-v6e:2x4 --tp 8 --rate 4 --burstiness 3",
    "pipelined": "--system h100:8 --tp 2 --pp 4 --rate 2",
    "64 replicas": "--system h100:512 --tp 8 --concurrency 4096",
}
INFER = "infer --no-db --model llama3-70b --input-len 1000 --output-len 500"
WIDE = "infer --no-db --model deepseek-v3 --system h200:64 --stack sglang"
POOLS = "--ep 32 --prefill-chips 32 --prefill-ep 16 --draft-tokens 2 --accepted-tokens 2.2 --expert-skew 2"
EVERY_FEATURE = (f"{WIDE} {POOLS} --input-len 2000 --output-len 500 --length-spread 50% "
                 "--prefix-hit 0.5 --rate 100 --count 100000")
HIGHEST_RATE = f"{WIDE} --ep 64 --input-len 2000 --output-len 500 --ttft 2s --tpot 100ms"


def write_hashed_log(path: Path, count: int) -> None:
    """Prompts of four blocks, of which the first two are one of a thousand documents."""
    draw = random.Random(1)
    with path.open("w") as log:
        for index in range(count):
            document = draw.randrange(1000)
            hashes = [2 * document, 2 * document + 1, 2000 + 2 * index, 2001 + 2 * index]
            print(json.dumps(dict(timestamp=10 * index, input_length=draw.randint(1537, 2048),
                                  output_length=draw.randint(250, 750), hash_ids=hashes)), file=log)


def run(bench: Bench) -> None:
    for name, load in LOADS.items():
        few = bench.podsim(f"{INFER} {load} --count 100000", repeats=3)
        many = bench.podsim(f"{INFER} {load} --count 1000000")
        bench.report(f"100,000 requests, {name}, faster than SimGrid",
                     bench.simgrid.wall_s / few.wall_s, "times", at_least=1)
        bench.report("ten times the requests, in CPU time", many.cpu_s / few.cpu_s, "times",
                     at_most=12)

    every = bench.podsim(EVERY_FEATURE, repeats=3)
    bench.report("100,000 requests with every feature on, against SimGrid",
                 every.wall_s / bench.simgrid.wall_s, "times", at_most=0.1)
    write_hashed_log(bench.folder / "hashed.jsonl", 100_000)
    logged = bench.podsim(f"{WIDE} {POOLS} --requests hashed.jsonl", repeats=3)
    bench.report("the same from a log with block hashes, reading it included",
                 logged.wall_s / bench.simgrid.wall_s, "times")
    highest = bench.podsim(HIGHEST_RATE, repeats=3)
    bench.report("the highest rate for DeepSeek-V3 on 64 GPUs with --ep, against SimGrid",
                 highest.wall_s / bench.simgrid.wall_s, "times", at_most=0.2)

"""What-ifs on large systems, as typed: text, the choice of layout and the healthy run included."""

from yardstick import Bench

MB = 1e6
POD, CLUSTER = "--system tpu-v5p:16x16x24", "--system h100:16384"

# By the share of SimGrid's time that they may take.
QUESTIONS = {
    1 / 8: [f"train --model {model} {machine}" for model in ("llama3-70b", "llama3-405b")
            for machine in (f"{POD} --fault chip0-chip1=50%", f"{POD} --fault chip7=80%",
                            f"{CLUSTER} --fault chip7=80%", f"{CLUSTER} --fault nic0=50%")],
    1 / 3: ["train --model llama3-70b --system tpu-v5p:16x16x16 --jitter 2%",
            "train --model llama3-405b --system h100:4096 --jitter 2%",
            "train --model llama3-70b --system h100:4096 --set network.multipath=ecmp",
            "train --model llama3-405b --system tpu-v5p:8x16x16 --fault random-links=8",
            "train --model deepseek-v3 --system b200:2048 --fault random-links=8",
            "train --model deepseek-v3 --system h100:6144",
            "train --model llama3-70b --system gb200-nvl72:1000"],
    1 / 2: ["collective all-to-all --size 1GiB --system tpu-v5p:16x16x16 --fault chip0-chip1=down"],
}
LARGEST = "train --model deepseek-v3 --system h100:100000"

# One that is spread, one too sparse for that, and one of flows.
ON_RANKS = ["collective all-reduce --size 256MiB --jitter 2% --system torus:32x32x16 --network chunk",
            "collective all-reduce --size 1GiB --jitter 2% --system h100:512 --algorithm ring --network chunk",
            "train --model llama3-70b --system tpu-v5p:8x8x8 --fault chip7=80% --network chunk",
            f"train --model llama3-405b {CLUSTER} --fault chip7=80%"]


def run(bench: Bench) -> None:
    for share, questions in QUESTIONS.items():
        for question in questions:
            wall_s = min(bench.ask(f"{question} --no-db").wall_s for _ in range(2))
            bench.report(question.replace("--", ""), wall_s / bench.simgrid.wall_s, "of T", at_most=round(share, 3))
    largest = bench.ask(f"{LARGEST} --no-db")
    bench.report(LARGEST.replace("--", ""), largest.wall_s / bench.simgrid.wall_s, "of T", at_most=1)
    bench.report("its memory", largest.peak_bytes / MB, "MB", at_most=1000)

    for question in ON_RANKS:
        one_s, two_s = (min(bench.podsim(f"{question} --no-db", ranks).result["engine"]["wall_s"]
                            for _ in range(3)) for ranks in (0, 2))
        bench.report(f"two ranks against one: {question.replace('--', '')}", two_s / one_s, "times", at_most=1.1)

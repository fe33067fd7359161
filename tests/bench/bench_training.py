"""One training step of Llama 3 405B on the largest machines, and the search for a layout."""

from yardstick import Bench

MB = 1e6
LLAMA = "train --model llama3-405b --seq-len 8192 --network chunk "
STEPS = {
    "6,144 TPU v5p": "--system tpu-v5p:16x16x24 --fsdp 768 --tp 8 --batch 3072",
    "16,384 H100": "--system h100:16384 --fsdp 128 --tp 8 --pp 16 --vpp 4 --micro-batch 1 --batch 2048",
}
SMALLER = "train --model llama3-70b --seq-len 8192 --system tpu-v5p:8x8x8 --batch 1024 --no-db"


def run(bench: Bench) -> None:
    for machine, options in STEPS.items():
        step = bench.podsim(LLAMA + options, repeats=2)
        bench.report(f"a step of Llama 3 405B on {machine}, against SimGrid",
                     step.wall_s / bench.simgrid.wall_s, "times", at_most=0.333)
        bench.report("its memory", step.peak_bytes / MB, "MB", at_most=1000)

    chosen = bench.podsim(SMALLER, repeats=2)
    bench.report("choosing and simulating Llama 3 70B on 512 chips, against SimGrid",
                 chosen.wall_s / bench.simgrid.wall_s, "times")

    given = f"{SMALLER} --fsdp 512 --network chunk"
    healthy, slowed = bench.podsim(given), bench.podsim(f"{given} --fault chip7=80%", ranks=2)
    bench.report("with FSDP and one chip at 80%, unfolded on two ranks, against SimGrid",
                 slowed.wall_s / bench.simgrid.wall_s, "times")
    bench.report("that step, against a healthy one", slowed.result["time_s"] / healthy.result["time_s"],
                 "times", at_least=1.2, at_most=1.26)
